#pragma once

#include "allocator/shell/store_options.h"

namespace idlease {

// `idlease-allocator init`: creates a cluster and its secrets, once.
Result<void> RunInit(const StoreOptions& store, const Options& options);

}  // namespace idlease
