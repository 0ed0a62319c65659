#pragma once

#include "allocator/shell/stores/backend.h"
#include "common/io/options.h"

namespace idlease {

inline constexpr std::string_view kStoreFile = "store.db";

// A file in the allocator's own state directory.
class SqliteBackend final : public StoreBackend {
 public:
  static Flags OwnFlags() { return {}; }
  static Result<std::unique_ptr<StoreBackend>> From(const Options& options);

  explicit SqliteBackend(Path state_dir) : state_dir_(std::move(state_dir)) {}

  std::string_view Kind() const override { return "sqlite"; }
  bool IsShared() const override { return false; }
  std::string Describe() const override { return Address(); }
  std::string Address() const override { return "SQLite"; }
  bool IsAt(std::string_view address) const override { return address == Address(); }
  Result<void> CheckCreated() const override;
  Result<std::unique_ptr<Store>> Open(EventLoop& loop) const override;

 private:
  Path state_dir_;
};

}  // namespace idlease
