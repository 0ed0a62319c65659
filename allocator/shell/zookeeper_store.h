#pragma once

#include <memory>

#include "allocator/core/store.h"
#include "allocator/shell/zookeeper_access.h"
#include "common/shell/event_loop.h"

namespace idlease {

// A store with one znode for each record. It connects in the background, for as long as it takes.
std::unique_ptr<Store> OpenZooKeeperStore(EventLoop& loop, const ZooKeeperAccess& access);

}  // namespace idlease
