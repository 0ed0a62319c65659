#pragma once

#include <memory>
#include <optional>

#include "allocator/core/store.h"
#include "allocator/shell/ensemble.h"
#include "common/shell/event_loop.h"
#include "common/shell/files.h"
#include "common/shell/options.h"

namespace idlease {

// Which store the options name.
struct StoreOptions {
  Path state_dir;
  std::optional<Ensemble> ensemble;  // Empty for SQLite.

  static Result<StoreOptions> From(const Options& options);

  // `credentials` are for ZooKeeper.
  Result<std::unique_ptr<Store>> Open(EventLoop& loop, const std::string& credentials) const;
};

// Reads USER:PASSWORD for ZooKeeper.
Result<std::string> ReadCredentials(const Path& path);

}  // namespace idlease
