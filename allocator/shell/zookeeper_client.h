#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "allocator/core/store.h"
#include "allocator/shell/ensemble.h"
#include "common/shell/event_loop.h"

namespace idlease {

// The door to ZooKeeper's C client. It keeps a session alive, gives each call a deadline, and brings every
// callback onto the event loop.
class ZooKeeperClient {
 public:
  enum class Verdict { kOk, kNoNode, kNodeExists, kBadVersion };

  struct Reply {
    Verdict verdict = Verdict::kOk;
    std::string data;
    std::vector<std::string> children;
    Version version;
  };

  // `credentials` is USER:PASSWORD. Only they can read or change the znodes that this client creates.
  ZooKeeperClient(EventLoop& loop, Ensemble ensemble, std::string credentials,
                  std::function<void()> on_change);
  ~ZooKeeperClient();

  Result<Connection> CurrentConnection() const;

  // These fail when ZooKeeper gives no verdict, and with kForbidden when it refuses the credentials.
  Task<Reply> Get(std::string path);
  Task<Reply> Children(std::string path);
  Task<Reply> Create(std::string path, std::string data);
  Task<Reply> Set(std::string path, std::string data, std::int32_t version);
  Task<Reply> Delete(std::string path);

 private:
  class Link;
  std::shared_ptr<Link> link_;
};

}  // namespace idlease
