#pragma once

#include <memory>

#include "allocator/core/store/store.h"
#include "common/io/event_loop.h"
#include "common/io/files.h"

namespace idlease {

// A store in one file, for one allocator. An absent file is an empty store; a damaged one is refused.
Result<std::unique_ptr<Store>> OpenSqliteStore(EventLoop& loop, const Path& path);

}  // namespace idlease
