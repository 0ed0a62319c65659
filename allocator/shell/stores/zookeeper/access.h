#pragma once

#include <memory>
#include <string>

#include "allocator/shell/stores/zookeeper/ensemble.h"
#include "common/io/tls.h"

namespace idlease {

// Where ZooKeeper is, and what to show it.
struct ZooKeeperAccess {
  Ensemble ensemble;
  std::string credentials;   // USER:PASSWORD.
  std::shared_ptr<Tls> tls;  // Null for plain connections.
};

}  // namespace idlease
