#pragma once

#include <memory>

#include "allocator/core/store/store.h"
#include "allocator/shell/stores/zookeeper/access.h"
#include "common/io/event_loop.h"

namespace idlease {

// A store with one znode for each record. It connects in the background, for as long as it takes.
std::unique_ptr<Store> OpenZooKeeperStore(EventLoop& loop, const ZooKeeperAccess& access);

}  // namespace idlease
