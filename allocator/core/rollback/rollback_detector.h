#pragma once

#include <map>

#include "allocator/core/rollback/gate.h"
#include "allocator/core/rollback/witness.h"
#include "allocator/core/store/record_cache.h"
#include "allocator/core/store/store.h"

namespace idlease {

struct CheckedRecord {
  RecordPtr record;  // Null if it is absent, and nothing says that it should exist.
  Version version;
};

// Compares each record that is read with the witness. A record that is behind the witness shows that the
// store went back, and freezes the store. A record that is missing or damaged raises an alarm, which stops
// leasing from that record alone.
class RollbackDetector {
 public:
  RollbackDetector(Store& store, Witness& witness, RecordCache& cache, Gate& gate, Scheduler& scheduler)
      : store_(store), witness_(witness), cache_(cache), gate_(gate), scheduler_(scheduler) {}

  Task<CheckedRecord> Read(const Key& key);
  // Gives the witness a record that the store has confirmed, and the cache too if the witness keeps it.
  void Note(const Key& key, const RecordPtr& record);

  // The recovery epoch of the cluster's record, as last read.
  std::int64_t epoch() const { return epoch_; }
  // Whether the record has a freeze that no recovery has ended.
  bool IsFrozen(const Record& record) const;

  Failure RaiseMissing(const Key& key);
  const std::map<Key, Failure>& alarms() const { return alarms_; }
  void ClearAlarms() { alarms_.clear(); }

 private:
  Result<void> CheckLineage(const Key& key, const Record& record);
  Task<> ObeyFreeze(const Key& key, Freeze freeze);
  Failure Raise(const Key& key, Failure error);

  Store& store_;
  Witness& witness_;
  RecordCache& cache_;
  Gate& gate_;
  Scheduler& scheduler_;
  std::map<Key, Failure> alarms_;
  std::int64_t epoch_ = 0;
};

// Puts `freeze` on a record unless it has one as strong, or a recovery has passed it. It leaves the revision
// as it is, which keeps a record that went back behind its witnesses.
Task<RecordPtr> MarkFrozen(Store& store, Key key, Freeze freeze);

}  // namespace idlease
