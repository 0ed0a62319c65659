#pragma once

#include "allocator/shell/stores/backends.h"

namespace idlease {

// `idlease-allocator init`: creates a cluster and its secrets, once.
Result<void> RunInit(const Path& state_dir, StoreBackend& backend, const Options& options);

}  // namespace idlease
