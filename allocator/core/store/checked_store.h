#pragma once

#include <functional>
#include <map>
#include <vector>

#include "allocator/core/rollback/gate.h"
#include "allocator/core/rollback/rollback_detector.h"
#include "allocator/core/rollback/witness.h"
#include "allocator/core/store/store.h"
#include "common/base/scheduler.h"

namespace idlease {

// What a change returned, once the store has confirmed it and the witness has it on disk. Leases are made
// only from these, and only CheckedStore can make one.
template <typename T>
class Confirmed {
 public:
  T value;
  RecordPtr record;  // As written.

 private:
  friend class CheckedStore;
  Confirmed(T returned, RecordPtr written) : value(std::move(returned)), record(std::move(written)) {}
};

// The safe way to read and change the cluster's, the sequences' and the worker IDs' records. A change
// succeeds only once the store has confirmed its compare-and-set and the witness has it on disk.
//
// Each record has at most one write in flight, and all the changes that wait are folded into the next.
class CheckedStore {
 public:
  // Edits a record, or refuses and leaves it alone. It runs again after a conflict.
  using Change = std::function<Result<void>(Record&)>;

  CheckedStore(Store& store, Witness& witness, const RecordCache& cache, RollbackDetector& detector,
               Gate& gate, Scheduler& scheduler)
      : store_(store),
        witness_(witness),
        cache_(cache),
        detector_(detector),
        gate_(gate),
        scheduler_(scheduler) {}

  // Null if the record is absent and nothing says that it should exist. Otherwise that is an alarm.
  Task<RecordPtr> Read(Key key);
  Task<RecordPtr> Require(Key key);

  // Fails if the outcome is unknown. It needs the gate open, except for the cluster's record.
  Task<RecordPtr> Update(Key key, Change change);

  // The same for a `change` from Body& to Result<T>.
  template <typename T, typename Body, typename BodyChange>
  Task<Confirmed<T>> Commit(Key key, BodyChange change) {
    std::optional<T> value;
    RecordPtr written = co_await Update(key, [&](Record& record) -> Result<void> {
      value = TRY(change(record.As<Body>()));
      return {};
    });
    co_return Confirmed<T>(*std::move(value), std::move(written));
  }

  // Creates the record unless one exists, and returns whichever then stands.
  Task<RecordPtr> Create(Key key, Record::Body body);
  // A first revision, stamped with the cluster and its epoch.
  RecordPtr NewRecord(Record::Body body) const;

  // Waits for the reads and writes that are under way, so that the witness has all that was granted.
  Task<> Settle();

 private:
  struct Job {
    // The task that waits owns it, since it points into that task's callers. It is empty for a read.
    std::weak_ptr<const Change> change;
    Future<RecordPtr> done;
  };
  struct Cell {
    RecordPtr record;
    Version version;
    std::vector<Job> queue;
    bool busy = false;
  };

  Task<RecordPtr> Enqueue(Key key, Change change);
  Task<> Drive(Key key);
  Task<> Fold(const Key& key, Cell& cell, std::vector<Job>& jobs);
  Result<void> MayChange(const Key& key, const Cell& cell);
  bool IsCurrent(const Key& key, const Cell& cell) const;

  Task<> Load(const Key& key, Cell& cell);

  Store& store_;
  Witness& witness_;
  const RecordCache& cache_;
  RollbackDetector& detector_;
  Gate& gate_;
  Scheduler& scheduler_;
  std::map<Key, Cell> cells_;
  TaskGroup tasks_;
};

}  // namespace idlease
