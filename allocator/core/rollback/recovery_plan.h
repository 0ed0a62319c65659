// Works out, from the store and the witnesses, a state that is at or past every lease ever made.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "allocator/core/rollback/suspects.h"
#include "allocator/core/rollback/witness_state.h"
#include "common/api/recovery.h"

namespace idlease {

// The later of two copies of one record, with no bound lower than in either.
Record Merge(const Record& a, const Record& b);

// Fails while the store may hold only a part of a backup.
Result<void> CheckNoRestoreIsOpen(const Cluster& cluster);

struct StoreContents {
  RecordMap records;
  std::set<Key> damaged;
  std::set<Key> sequences;                            // Every sequence that has a record or a name tag.
  std::vector<std::pair<Key, DoubleLease>> findings;  // What the store has leased again, by the witnesses.
};

struct Repair {
  RecoveryPlan plan;
  std::int64_t epoch = 0;
  std::optional<RestoreRun> restore;  // The one whose work the plan has seen, if any.
  // What each record must become at least, the cluster's included. None is stamped with `epoch` yet.
  std::map<Key, Record> records;
};

// `witnesses` must include one with a copy of the cluster's record.
Result<Repair> PlanRepair(const StoreContents& store, const std::vector<WitnessState>& witnesses,
                          const Margins& margins, WallTime now);

// The record to write in place of `present`, which may have moved on since the plan and may be null.
Record ApplyPlan(const Record& planned, const RecordPtr& present, std::int64_t epoch);

}  // namespace idlease
