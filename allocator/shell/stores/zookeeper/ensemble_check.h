#pragma once

#include "allocator/shell/stores/zookeeper/access.h"
#include "common/io/event_loop.h"

namespace idlease {

// Fails with kRefused if a znode that is written through one server cannot be seen through another. A server
// that cannot be reached is only logged, since an ensemble works without some. It leaves nothing behind.
// `patience` is how long to wait for the first server.
Result<void> CheckOneEnsemble(EventLoop& loop, const ZooKeeperAccess& access, Duration patience);

}  // namespace idlease
