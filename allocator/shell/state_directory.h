#pragma once

#include <memory>
#include <optional>
#include <string>

#include "allocator/core/witness.h"
#include "allocator/shell/ensemble.h"
#include "allocator/shell/marker.h"
#include "allocator/shell/sqlite_file.h"

namespace idlease {

inline constexpr std::string_view kLockFile = "lock";
inline constexpr std::string_view kStoreFile = "store.db";
inline constexpr std::string_view kWitnessFile = "witness.db";
inline constexpr std::string_view kZooKeeperAuthFile = "zookeeper.auth";

// One allocator's own directory, locked while this object lives. It holds the witness, and remembers which
// store that is of. If it turns out to be a copy, the witness says so.
class StateDirectory final : public WitnessDisk {
 public:
  // Creates the directory if need be. `ensemble` is empty for SQLite.
  static Result<std::unique_ptr<StateDirectory>> Open(const Path& path,
                                                      const std::optional<Ensemble>& ensemble);

  // What was saved before. It can be taken once.
  Testimony TakeSaved() { return std::move(saved_); }

  Result<void> Save(const Testimony& testimony, const std::set<Key>& changed) override;

 private:
  Result<void> Load(const std::optional<Ensemble>& ensemble);
  Result<void> Write(SqliteFile& file, const WitnessHeader& header, const RecordMap& records,
                     const std::set<Key>& changed) const;

  Path path_;
  std::string store_;
  Descriptor lock_;
  std::optional<SqliteFile> file_;  // It exists once a cluster has been witnessed.
  std::optional<Marker> marker_;
  Testimony saved_;
};

}  // namespace idlease
