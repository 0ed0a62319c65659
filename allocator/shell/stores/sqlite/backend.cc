#include "allocator/shell/stores/sqlite/backend.h"

#include "allocator/shell/state_directory.h"
#include "allocator/shell/stores/sqlite/sqlite_store.h"

namespace idlease {

Result<std::unique_ptr<StoreBackend>> SqliteBackend::From(const Options& options) {
  return std::unique_ptr<StoreBackend>(std::make_unique<SqliteBackend>(TRY(options.Require("state-dir"))));
}

// A witness without its store is a store that was wiped, which `idlease recover` can mend.
Result<void> SqliteBackend::CheckCreated() const {
  if (Exists(state_dir_ / kStoreFile) || Exists(state_dir_ / kWitnessFile)) return {};
  return Fail(ErrorCode::kRefused, "{0} holds no cluster; run `idlease-allocator init --state-dir {0}` first",
              state_dir_.string());
}

Result<std::unique_ptr<Store>> SqliteBackend::Open(EventLoop& loop) const {
  return OpenSqliteStore(loop, state_dir_ / kStoreFile);
}

}  // namespace idlease
