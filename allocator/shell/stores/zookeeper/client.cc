#include "allocator/shell/stores/zookeeper/client.h"

#include "common/base/text.h"
#include "common/io/host.h"
#include "common/io/log.h"

namespace idlease {
namespace {

using Session = std::shared_ptr<ZooKeeperSession>;

constexpr Duration kHeadStart =
    200ms;  // Of each server over the next, so that one session is usually enough.
constexpr Duration kFirstRetry = 50ms;
constexpr Duration kSlowestRetry = 500ms;

}  // namespace

ZooKeeperClient::ZooKeeperClient(EventLoop& loop, ZooKeeperAccess access, Observer observer)
    : loop_(loop), access_(std::move(access)), observer_(std::move(observer)) {
  for (const std::string& name : access_.ensemble.servers) candidates_.emplace_back(loop, access_, name);
  Search(RandomSeed() % candidates_.size(), 0ms);
}

Result<Session> ZooKeeperClient::CurrentSession() const {
  if (session_) return session_;
  std::map<std::string, std::vector<std::string>> servers_by_trouble;
  for (const auto& [server, trouble] : candidates_)
    servers_by_trouble[trouble.empty() ? "still connecting" : trouble].push_back(server.Name());
  std::vector<std::string> parts;
  parts.reserve(servers_by_trouble.size());
  for (const auto& [trouble, servers] : servers_by_trouble)
    parts.push_back(fmt::format("{}: {}", Join(servers, ","), trouble));
  return Fail(ErrorCode::kUnavailable, "cannot reach ZooKeeper at {}", Join(parts, ". Nor at "));
}

void ZooKeeperClient::Search(std::size_t first, Duration delay) {
  search_.emplace();
  for (std::size_t i = 0; i < candidates_.size(); ++i, delay += kHeadStart) {
    const std::size_t index = (first + i) % candidates_.size();
    search_->Start(KeepTrying(candidates_[index], delay),
                   [this, index](const Result<Session>& session) { Adopt(index, *session); });
  }
}

Task<Session> ZooKeeperClient::KeepTrying(Candidate& candidate, Duration delay) {
  co_await Timer(loop_, delay).Wait();
  for (Duration pause = kFirstRetry;; pause = std::min(2 * pause, kSlowestRetry)) {
    const Result<Session> session = co_await Attempt(candidate.server.Open());
    if (session) co_return *session;
    Note(candidate, session.error());
    co_await Timer(loop_, pause).Wait();
  }
}

void ZooKeeperClient::Adopt(std::size_t index, Session session) {
  search_.reset();
  bool troubled = false;
  for (Candidate& candidate : candidates_) troubled |= !std::exchange(candidate.trouble, "").empty();
  if (troubled) Log("connected to ZooKeeper at " + candidates_[index].server.Name());
  const auto on_end = [this, index](const Failure& cause) {
    session_.reset();
    Note(candidates_[index], cause);
    Search(index + 1, kFirstRetry);
    observer_.on_connection_change();
  };
  session_ = std::move(session);
  session_->Adopt(++connections_, {on_end, observer_.on_znode_change});
  observer_.on_connection_change();
}

void ZooKeeperClient::Note(Candidate& candidate, const Failure& trouble) {
  if (std::exchange(candidate.trouble, trouble.message) != trouble.message)
    Log(fmt::format("ZooKeeper at {}: {}", candidate.server.Name(), trouble.message));
}

}  // namespace idlease
