#pragma once

#include <memory>
#include <string>
#include <vector>

#include "allocator/shell/stores/zookeeper/access.h"
#include "allocator/shell/stores/zookeeper/resolver.h"
#include "allocator/shell/stores/zookeeper/session.h"

namespace idlease {

// One HOST:PORT of --zookeeper. It opens sessions there, or finds out why it cannot.
class ZooKeeperServer {
 public:
  // `access` must outlive it.
  ZooKeeperServer(EventLoop& loop, const ZooKeeperAccess& access, const std::string& name);

  std::string Name() const { return address_.Text(); }

  // A name may stand for several servers. These are in a random order. One call at a time.
  Task<std::vector<Route>> Routes();
  // A failure gives the cause, and calls the server "it".
  Task<std::shared_ptr<ZooKeeperSession>> Open(Route route);
  // By the first route that works.
  Task<std::shared_ptr<ZooKeeperSession>> Open();

 private:
  EventLoop& loop_;
  const ZooKeeperAccess& access_;
  const Address address_;
  Resolver resolver_;
};

}  // namespace idlease
