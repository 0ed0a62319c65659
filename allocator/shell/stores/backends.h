#pragma once

#include "allocator/shell/stores/backend.h"
#include "common/io/options.h"

namespace idlease {

// The flags of every kind of store.
Flags StoreFlags();

// The store that the options name.
Result<std::unique_ptr<StoreBackend>> ChooseBackend(const Options& options);

}  // namespace idlease
