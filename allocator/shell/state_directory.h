#pragma once

#include <memory>
#include <optional>
#include <string>

#include "allocator/core/rollback/witness.h"
#include "allocator/shell/marker.h"
#include "allocator/shell/stores/backend.h"
#include "allocator/shell/stores/sqlite/sqlite_file.h"

namespace idlease {

inline constexpr std::string_view kLockFile = "lock";
inline constexpr std::string_view kWitnessFile = "witness.db";

// One allocator's own directory, locked while this object lives. It holds the witness, and remembers which
// store that is of. If it turns out to be a copy, the witness says so.
class StateDirectory final : public WitnessDisk {
 public:
  // Creates the directory if need be. Fails if it belongs to another store.
  static Result<std::unique_ptr<StateDirectory>> Open(const Path& path, const StoreBackend& store);

  // What was saved before. It can be taken once.
  WitnessState TakeSaved() { return std::move(saved_); }

  Result<void> Save(const WitnessState& state, const std::set<Key>& changed) override;

 private:
  Result<void> Load(const StoreBackend& store);
  Result<void> Write(SqliteFile& file, const WitnessHeader& header, const RecordMap& records,
                     const std::set<Key>& changed) const;

  Path path_;
  std::string store_;
  Descriptor lock_;
  std::optional<SqliteFile> file_;  // It exists once a cluster has been witnessed.
  std::optional<Marker> marker_;
  WitnessState saved_;
};

}  // namespace idlease
