#pragma once

#include <string>

#include "allocator/core/context.h"
#include "common/api/backup.h"

namespace idlease {

// Carries out `idlease restore`: merges a backup into the store, lowering nothing, and leaves the store
// frozen. `by` is the name of the operator's token.
//
// The cluster's record names the restore that began last. Only that one may write parts or end, and no
// recovery runs until it has ended, so nothing is ever leased from a part of a backup.
class Restores {
 public:
  explicit Restores(Context& context) : context_(context) {}

  Task<RestoreReply> Step(Restore request, std::string by);
  Task<RestoredPart> Load(RestorePart request);

 private:
  Task<> CheckIsEmpty(const Record& mine, const Record& theirs, RestoreMode mode);
  Task<> WriteCluster(const Restore& request, const Record& mine, const Record& theirs, RestoreMode mode,
                      const std::string& by);
  Task<> WriteRecord(const Key& key, const Record& saved, const Record& cluster);

  Context& context_;
};

}  // namespace idlease
