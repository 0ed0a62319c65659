#pragma once

#include <string>

#include "allocator/core/catalog.h"

namespace idlease {

// Carries out `idlease backup` and `idlease restore`. `by` is the name of the operator's token.
class Backups {
 public:
  explicit Backups(Context& context) : context_(context) {}

  Task<Backup> Take(bool final, std::string by);
  // Merges the backup into the store, lowering nothing, and leaves the store frozen.
  Task<RestoreSummary> Load(Backup backup, std::optional<RestoreMode> mode, bool apply, std::string by);

 private:
  Task<Freeze> Seal(const std::string& by);
  Task<> Copy(std::set<Key> keys, const std::optional<Freeze>& seal, Backup& backup);
  Result<RestoreMode> ChooseMode(const Record& theirs, bool final, std::optional<RestoreMode> wanted) const;
  Task<> CheckIsEmpty(const Record& theirs, RestoreMode mode);

  Context& context_;
};

}  // namespace idlease
