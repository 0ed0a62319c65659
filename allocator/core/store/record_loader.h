#pragma once

#include <set>
#include <string>

#include "allocator/core/store/checked_store.h"

namespace idlease {

// Reads sequences and worker IDs in bulk. Each read goes through the checked store, so it also refreshes the
// cache and is compared with the witness.
class RecordLoader {
 public:
  RecordLoader(Store& store, CheckedStore& checked_store, const Witness& witness, RollbackDetector& detector)
      : store_(store), checked_store_(checked_store), witness_(witness), detector_(detector) {}

  // Fails if there is no sequence of that name.
  Task<RecordPtr> ReadSequence(std::string name);

  // The rest leave out a record that is missing or damaged, which raises an alarm instead.
  Task<RecordMap> ReadSequences(std::optional<std::string> only = std::nullopt);
  Task<RecordMap> ReadWorkers(const RecordMap& sequences);
  Task<RecordMap> RequireEach(std::set<Key> keys) { return ReadEach(std::move(keys), true); }
  // Reads every record that the store or the witness knows of.
  Task<> ReadEverything();
  // Reads the next few records in turn, and those that have an alarm.
  Task<RecordMap> Sweep();

 private:
  Task<RecordMap> ReadEach(std::set<Key> keys, bool required);

  Store& store_;
  CheckedStore& checked_store_;
  const Witness& witness_;
  RollbackDetector& detector_;
  Key swept_through_;
};

// The keys of the sequences that the store holds or has a name tag for.
Task<std::set<Key>> ListSequenceKeys(Store& store);
// The keys of the worker IDs that these records list.
std::set<Key> ListedWorkerKeys(const RecordMap& records);

}  // namespace idlease
