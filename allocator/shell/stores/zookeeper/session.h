#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "allocator/core/store/store.h"
#include "allocator/shell/stores/zookeeper/relay.h"
#include "common/io/event_loop.h"

struct _zhandle;  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)

namespace idlease {

// The door to ZooKeeper's C client: one session, over one connection, until its first failure. It gives each
// call a deadline, and brings every callback onto the event loop.
//
// The C client never gets to reconnect. It would send all its watches in one message, which a server refuses
// past 1 MiB, and it would look up names on the thread that closing waits for.
class ZooKeeperSession : public std::enable_shared_from_this<ZooKeeperSession> {
 public:
  enum class Verdict { kOk, kNoNode, kNodeExists, kBadVersion };

  struct Reply {
    Verdict verdict = Verdict::kOk;
    std::string data;
    std::vector<std::string> children;
    Version version;
  };

  enum class Znode {
    kPrivate,    // Only the session's credentials can read or change it.
    kTemporary,  // The same, and it goes when the session expires.
    kPublic,     // Anyone can do anything with it.
  };

  struct Observer {
    // It comes before the calls under way fail.
    std::function<void(const Failure& cause)> on_end = [](const Failure&) {};
    // For a watched znode that was changed or deleted. It comes before any reply that is later than the
    // change.
    std::function<void(const std::string& path)> on_znode_change = [](const std::string&) {};
  };

  // Ends once the server has answered a request. `credentials` is USER:PASSWORD. Fails with kRefused if the
  // server said why it would not; otherwise the relay may know more.
  static Task<std::shared_ptr<ZooKeeperSession>> Open(EventLoop& loop, std::shared_ptr<Relay> relay,
                                                      std::string credentials);
  ZooKeeperSession(EventLoop& loop, std::shared_ptr<Relay> relay,
                   const std::string& credentials);  // For Open.
  ZooKeeperSession(const ZooKeeperSession&) = delete;
  // Does not wait for the server, which lets the session expire.
  ~ZooKeeperSession();

  // Versions carry `connection` from now on.
  void Adopt(StoreConnection connection, Observer observer);
  StoreConnection connection() const { return connection_; }

  // These fail when ZooKeeper gives no verdict, and with kForbidden when it refuses the credentials.
  Task<Reply> Get(std::string path, bool watch = false);
  Task<Reply> Children(std::string path);
  Task<Reply> Create(std::string path, std::string data, Znode kind);
  Task<Reply> Set(std::string path, std::string data, std::int32_t version);
  Task<Reply> Delete(std::string path);
  // Ends once the observer has heard of every change that was committed before this call.
  Task<> Sync() { return CatchUp(Until::kAnswered); }

 private:
  struct Callbacks;
  using Submit = std::function<int(const void* call)>;
  enum class Until { kSent, kAnswered };

  // A call in the C client's hands.
  struct Pending {
    ZooKeeperSession& session;
    std::string path;
    Future<Reply> reply;
    std::list<Pending>::iterator place;
  };

  Task<Reply> Call(std::string path, Duration timeout, Submit submit);
  Task<Reply> CallSync(Duration timeout);
  // Has the server catch up with the leader, which it does before it answers any later call. The callers of
  // one turn of the loop share one request.
  Task<> CatchUp(Until until);
  void SendSync();
  // From any thread: runs `action` on the loop, unless the session has ended by then.
  void Post(std::function<void(ZooKeeperSession&)> action);
  void Finish(const Pending& call, int status, Reply reply);
  Result<void> CheckAlive() const;
  void End(const Failure& cause);

  EventLoop& loop_;
  const std::shared_ptr<Relay> relay_;
  std::string digest_;  // Of the credentials, as an ACL names them.
  _zhandle* handle_ = nullptr;
  std::optional<Failure> end_;
  StoreConnection connection_ = 0;
  Observer observer_;
  std::list<Pending> pending_;
  std::map<Until, std::vector<Future<>>> catching_up_;
  TaskGroup syncs_;
};

}  // namespace idlease
