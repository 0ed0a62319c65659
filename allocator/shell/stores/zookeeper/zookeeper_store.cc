#include "allocator/shell/stores/zookeeper/zookeeper_store.h"

#include "allocator/core/store/record_format.h"
#include "allocator/shell/stores/zookeeper/client.h"

namespace idlease {
namespace {

using Reply = ZooKeeperSession::Reply;
using Verdict = ZooKeeperSession::Verdict;
using Znode = ZooKeeperSession::Znode;
using Session = std::shared_ptr<ZooKeeperSession>;

class ZooKeeperStore final : public Store {
 public:
  ZooKeeperStore(EventLoop& loop, const ZooKeeperAccess& access)
      : root_(access.ensemble.root),
        client_(
            loop, access,
            {[this] { OnNewConnection(); }, [this](const std::string& path) { unchanged_.erase(path); }}) {}

  Result<StoreConnection> CurrentConnection() const override {
    return TRY(client_.CurrentSession())->connection();
  }

  Task<std::optional<Stored>> Read(Key key) override {
    const std::string path = PathOf(key);
    const Session session = co_await client_.CurrentSession();
    if (unchanged_.contains(path)) co_await session->Sync();
    if (const auto known = unchanged_.find(path); known != unchanged_.end()) co_return known->second;

    const bool watch = IsKeyOf<Sequence>(key) || IsKeyOf<Worker>(key);
    const Reply reply = co_await session->Get(path, watch);
    if (reply.verdict == Verdict::kNoNode) co_return std::nullopt;
    const Stored stored{DecodeRecord(key, reply.data), reply.version};
    if (watch) unchanged_.insert_or_assign(path, stored);
    co_return stored;
  }

  Task<Written> Write(Key key, RecordPtr record, std::optional<Version> expected) override {
    unchanged_.erase(PathOf(key));  // So that the read after a conflict goes straight to ZooKeeper.
    std::string bytes = co_await EncodeRecord(key, *record);
    const Session session = co_await client_.CurrentSession();
    if (expected && expected->connection != session->connection()) co_return Written();
    Task<Reply> write =
        expected ? session->Set(PathOf(key), std::move(bytes), static_cast<std::int32_t>(expected->number))
                 : Create(*session, PathOf(key), std::move(bytes));
    const Reply reply = co_await std::move(write);
    if (reply.verdict != Verdict::kOk) co_return Written();
    if (expected && reply.version.creation != expected->creation) {
      // ZooKeeper compares only the version, which starts again when a znode is created again.
      co_yield Fail(ErrorCode::kUnavailable, "{} was deleted and created again during a write", PathOf(key));
    }
    co_return Written{WriteOutcome::kApplied, reply.version};
  }

  Task<std::vector<std::string>> List(std::string_view directory) override {
    const Session session = co_await client_.CurrentSession();
    Reply reply = co_await session->Children(PathOf(directory));
    co_return std::move(reply.children);
  }

  Task<> Remove(Key key) override {
    const Session session = co_await client_.CurrentSession();
    co_await session->Delete(PathOf(key));
  }

 private:
  std::string PathOf(std::string_view key) const { return fmt::format("{}/{}", root_, key); }

  void OnNewConnection() {
    unchanged_.clear();
    NotifyConnectionChange();
  }

  // Creates the parents too. Those above the root are left open, since other applications may share them.
  Task<Reply> Create(ZooKeeperSession& session, std::string path, std::string data) {
    const Znode kind = path.size() < root_.size() ? Znode::kPublic : Znode::kPrivate;
    Reply reply = co_await session.Create(path, data, kind);
    if (reply.verdict != Verdict::kNoNode) co_return reply;
    co_await Create(session, path.substr(0, path.rfind('/')), std::string());
    co_return co_await session.Create(path, data, kind);
  }

  std::string root_;
  // Records that were read on this connection, and whose watch has not fired. A listing of thousands then
  // costs ZooKeeper almost nothing. A wrong one could only make a write conflict.
  std::map<std::string, Stored> unchanged_;
  ZooKeeperClient client_;
};

}  // namespace

std::unique_ptr<Store> OpenZooKeeperStore(EventLoop& loop, const ZooKeeperAccess& access) {
  return std::make_unique<ZooKeeperStore>(loop, access);
}

}  // namespace idlease
