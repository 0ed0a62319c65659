#include "allocator/shell/stores/zookeeper/session.h"

#define THREADED
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <zookeeper/zookeeper.h>

#include <array>

namespace idlease {
namespace {

using Reply = ZooKeeperSession::Reply;
using Verdict = ZooKeeperSession::Verdict;

// Nothing rests on the session, so this only sets how often the client pings.
constexpr int kSessionTimeoutMs = 10'000;
// For TCP, TLS and the first answer together. Other servers are tried meanwhile, so it can be generous.
constexpr Duration kOpenTimeout = 5s;
constexpr int kAnyVersion = -1;

// USER:BASE64(SHA1(USER:PASSWORD)).
std::string DigestOf(const std::string& credentials) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> hash{};
  SHA1(reinterpret_cast<const unsigned char*>(credentials.data()), credentials.size(), hash.data());
  std::array<unsigned char, 2 * hash.size()> text{};
  EVP_EncodeBlock(text.data(), hash.data(), hash.size());
  return fmt::format("{}:{}", credentials.substr(0, credentials.find(':')),
                     reinterpret_cast<const char*>(text.data()));
}

// Why a status ends the session, if it does.
Result<void> CheckSurvivable(int status) {
  switch (status) {
    case ZSESSIONCLOSEDREQUIRESASLAUTH:
      return Fail(ErrorCode::kRefused,
                  "it demands SASL, which idlease does not speak; add digest to its enforce.auth.schemes, in "
                  "place of sessionRequireClientSASLAuth");
    case ZAUTHFAILED:
      return Fail(ErrorCode::kRefused,
                  "it refuses digest authentication, which idlease needs; enable that on it");
    case ZCONNECTIONLOSS:
    case ZOPERATIONTIMEOUT:
    case ZSESSIONEXPIRED:
    case ZINVALIDSTATE:
      return Fail(ErrorCode::kUnavailable, "the connection was lost");
    default:
      return {};
  }
}

Result<Verdict> Judge(int status, const std::string& path) {
  static const std::map<int, Verdict> kVerdicts{{ZOK, Verdict::kOk},
                                                {ZNONODE, Verdict::kNoNode},
                                                {ZNODEEXISTS, Verdict::kNodeExists},
                                                {ZBADVERSION, Verdict::kBadVersion}};
  if (kVerdicts.contains(status)) return kVerdicts.at(status);
  if (status != ZNOAUTH)
    return Fail(ErrorCode::kUnavailable, "ZooKeeper failed at {}: {}", path, zerror(status));
  return Fail(ErrorCode::kForbidden,
              "ZooKeeper denies access to {}; use the zookeeper.auth that `init` wrote for this cluster",
              path);
}

}  // namespace

// These run on the C client's threads, which the session's destructor joins.
struct ZooKeeperSession::Callbacks {
  static void Complete(const void* data, int status, const Stat* stat = nullptr, Reply reply = {}) {
    const auto* call = static_cast<const Pending*>(data);
    if (status == ZOK && stat != nullptr) reply.version = {.creation = stat->czxid, .number = stat->version};
    call->session.Post([call, status, reply = std::move(reply)](ZooKeeperSession& session) mutable {
      session.Finish(*call, status, std::move(reply));
    });
  }

  static void OnData(int status, const char* value, int size, const Stat* stat, const void* data) {
    Complete(data, status, stat,
             {.data = size > 0 ? std::string(value, static_cast<std::size_t>(size)) : ""});
  }

  static void OnChildren(int status, const String_vector* names, const void* data) {
    Reply reply;
    if (status == ZOK) reply.children.assign(names->data, names->data + names->count);
    Complete(data, status, nullptr, std::move(reply));
  }

  static void OnCreated(int status, const char*, const Stat* stat, const void* data) {
    Complete(data, status, stat);
  }
  static void OnSet(int status, const Stat* stat, const void* data) { Complete(data, status, stat); }
  static void OnSynced(int status, const char*, const void* data) { Complete(data, status); }
  static void OnDeleted(int status, const void* data) { Complete(data, status); }

  static void OnEvent(zhandle_t*, int type, int state, const char* path, void* context) {
    auto& watcher = *static_cast<ZooKeeperSession*>(context);
    if (type != ZOO_SESSION_EVENT) {
      watcher.Post(
          [changed = std::string(path)](ZooKeeperSession& s) { s.observer_.on_znode_change(changed); });
    } else if (state != ZOO_CONNECTED_STATE) {
      const int status = state == ZOO_AUTH_FAILED_STATE ? ZAUTHFAILED : ZCONNECTIONLOSS;
      watcher.Post([status](ZooKeeperSession& s) { s.End(CheckSurvivable(status).error()); });
    }
  }
};

Task<std::shared_ptr<ZooKeeperSession>> ZooKeeperSession::Open(EventLoop& loop, std::shared_ptr<Relay> relay,
                                                               std::string credentials) {
  const auto session = std::make_shared<ZooKeeperSession>(loop, relay, credentials);
  zoo_set_debug_level(ZOO_LOG_LEVEL_ERROR);
  session->handle_ = zookeeper_init2(relay->Entrance().Text().c_str(), Callbacks::OnEvent, kSessionTimeoutMs,
                                     nullptr, session.get(), 0, [](const char*) {});
  if (session->handle_ == nullptr)
    co_return Fail(ErrorCode::kRefused, "cannot start ZooKeeper's client: {}",
                   std::generic_category().message(errno));
  zoo_set_servers_resolution_delay(session->handle_, -1);
  const int status = zoo_add_auth(session->handle_, "digest", credentials.data(),
                                  static_cast<int>(credentials.size()), nullptr, nullptr);
  if (status != ZOK)
    co_return Fail(ErrorCode::kUnavailable, "cannot send the credentials: {}", zerror(status));
  const Result<Reply> answer = co_await Attempt(session->CallSync(kOpenTimeout));
  if (!answer) co_return session->end_.value_or(answer.error());
  co_return session;
}

ZooKeeperSession::ZooKeeperSession(EventLoop& loop, std::shared_ptr<Relay> relay,
                                   const std::string& credentials)
    : loop_(loop), relay_(std::move(relay)), digest_(DigestOf(credentials)) {}

ZooKeeperSession::~ZooKeeperSession() {
  relay_->Cut();  // Closing would otherwise wait 1.5 s for a server that hangs.
  if (handle_ != nullptr) zookeeper_close(handle_);
}

void ZooKeeperSession::Adopt(StoreConnection connection, Observer observer) {
  connection_ = connection;
  observer_ = std::move(observer);
}

Task<Reply> ZooKeeperSession::Get(std::string path, bool watch) {
  co_await CatchUp(Until::kSent);
  co_return co_await Call(path, kStoreTimeout, [&](const void* call) {
    return zoo_aget(handle_, path.c_str(), watch ? 1 : 0, Callbacks::OnData, call);
  });
}

Task<Reply> ZooKeeperSession::Children(std::string path) {
  co_await CatchUp(Until::kSent);
  co_return co_await Call(path, kStoreTimeout, [&](const void* call) {
    return zoo_aget_children(handle_, path.c_str(), 0, Callbacks::OnChildren, call);
  });
}

Task<Reply> ZooKeeperSession::Create(std::string path, std::string data, Znode kind) {
  co_return co_await Call(path, kStoreTimeout, [&](const void* call) {
    // "The creator" suits any digest algorithm, but takes in whoever shows a certificate of the same subject.
    std::string scheme = "digest";
    ACL entry{ZOO_PERM_ALL, {scheme.data(), digest_.data()}};
    const ACL_vector credentials_alone{1, &entry};
    const ACL_vector* owner = relay_->ShowsCertificate() ? &credentials_alone : &ZOO_CREATOR_ALL_ACL;
    return zoo_acreate2(handle_, path.c_str(), data.data(), static_cast<int>(data.size()),
                        kind == Znode::kPublic ? &ZOO_OPEN_ACL_UNSAFE : owner,
                        kind == Znode::kTemporary ? ZOO_EPHEMERAL : ZOO_PERSISTENT, Callbacks::OnCreated,
                        call);
  });
}

Task<Reply> ZooKeeperSession::Set(std::string path, std::string data, std::int32_t version) {
  if (version == kAnyVersion) {
    co_yield Fail(
        ErrorCode::kRefused,
        "{} has been written 2^32 times, and ZooKeeper can no longer compare its version; take a backup "
        "and restore it under a new root",
        path);
  }
  co_return co_await Call(path, kStoreTimeout, [&](const void* call) {
    return zoo_aset(handle_, path.c_str(), data.data(), static_cast<int>(data.size()), version,
                    Callbacks::OnSet, call);
  });
}

Task<Reply> ZooKeeperSession::Delete(std::string path) {
  co_return co_await Call(path, kStoreTimeout, [&](const void* call) {
    return zoo_adelete(handle_, path.c_str(), kAnyVersion, Callbacks::OnDeleted, call);
  });
}

Task<Reply> ZooKeeperSession::Call(std::string path, Duration timeout, Submit submit) {
  co_await CheckAlive();
  const Future<Reply> reply;
  const auto call = pending_.insert(pending_.end(), Pending{*this, std::move(path), reply});
  call->place = call;
  if (const int status = submit(&*call); status != ZOK) Callbacks::Complete(&*call, status);
  loop_.After(timeout, [session = weak_from_this(), reply, timeout] {
    if (const auto self = session.lock(); self && !reply.IsSet())
      self->End(Fail(ErrorCode::kUnavailable, "it did not answer within {}", FormatDuration(timeout)));
  });
  co_return co_await reply.Wait();
}

Task<Reply> ZooKeeperSession::CallSync(Duration timeout) {
  return Call("/", timeout,
              [this](const void* call) { return zoo_async(handle_, "/", Callbacks::OnSynced, call); });
}

Task<> ZooKeeperSession::CatchUp(Until until) {
  co_await CheckAlive();
  if (catching_up_.empty()) Post(&ZooKeeperSession::SendSync);
  const Future<> reached = catching_up_[until].emplace_back();
  co_await reached.Wait();
}

void ZooKeeperSession::SendSync() {
  auto callers = std::exchange(catching_up_, {});
  syncs_.Start(CallSync(kStoreTimeout), [waiting = callers[Until::kAnswered]](const Result<Reply>& reply) {
    for (const Future<>& caller : waiting) caller.Set(reply ? Result<void>() : reply.error());
  });
  for (const Future<>& caller : callers[Until::kSent]) caller.Set();
}

void ZooKeeperSession::Post(std::function<void(ZooKeeperSession&)> action) {
  loop_.Post([session = weak_from_this(), action = std::move(action)] {
    if (const auto self = session.lock(); self && !self->end_) action(*self);
  });
}

void ZooKeeperSession::Finish(const Pending& call, int status, Reply reply) {
  if (const Result<void> survived = CheckSurvivable(status); !survived) return End(survived.error());
  const Result<Verdict> verdict = Judge(status, call.path);
  const Future<Reply> caller = call.reply;
  pending_.erase(call.place);
  if (!verdict) return caller.Set(verdict.error());
  reply.verdict = *verdict;
  reply.version.connection = connection_;
  caller.Set(std::move(reply));
}

Result<void> ZooKeeperSession::CheckAlive() const {
  if (end_) return Fail(ErrorCode::kUnavailable, "a call to ZooKeeper failed: {}", end_->message);
  return {};
}

// The calls stay in `pending_`, since the C client may still complete them.
void ZooKeeperSession::End(const Failure& cause) {
  if (end_) return;
  end_ = cause;
  relay_->Cut();
  observer_.on_end(cause);
  for (const Pending& call : pending_) call.reply.Set(CheckAlive().error());
  for (const auto& [until, callers] : catching_up_) {
    for (const Future<>& caller : callers) caller.Set(CheckAlive());
  }
}

}  // namespace idlease
