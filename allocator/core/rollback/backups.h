#pragma once

#include <string>

#include "allocator/core/context.h"
#include "common/api/backup.h"

namespace idlease {

// Carries out `idlease backup`. `by` is the name of the operator's token.
//
// A backup is no snapshot. Each record is copied as it stands when its turn comes, and before the worker IDs
// and ledger pages that it names, so no lease falls between a record and its pages.
class Backups {
 public:
  explicit Backups(Context& context) : context_(context) {}

  Task<FirstBackupPart> Begin(BeginBackup request, std::string by);
  Task<BackupPart> Continue(ContinueBackup request);

 private:
  Task<RecordPtr> ReadCluster();
  Task<RecordPtr> Seal(const std::string& by);
  Task<> Copy(const Key& key, const Record& cluster, BackupPart& part);
  Task<> CopySealed(const Key& key, const Freeze& seal, BackupPart& part);

  Context& context_;
};

}  // namespace idlease
