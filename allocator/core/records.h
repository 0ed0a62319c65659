#pragma once

#include <functional>
#include <map>
#include <vector>

#include "allocator/core/gate.h"
#include "allocator/core/store.h"
#include "allocator/core/witness.h"
#include "common/core/scheduler.h"

namespace idlease {

// What a change returned, once the store has confirmed it and the witness has it on disk. Grants are made
// only from these, and only Records can make one.
template <typename T>
class Confirmed {
 public:
  T value;
  RecordPtr record;  // As written.

 private:
  friend class Records;
  Confirmed(T returned, RecordPtr written) : value(std::move(returned)), record(std::move(written)) {}
};

// The way to the cluster's, the sequences' and the worker IDs' records. It keeps one write in flight for
// each, folds all waiting changes into it, and holds every record that it reads against the witness.
class Records {
 public:
  // Edits a record, or refuses and leaves it alone. It runs again after a conflict.
  using Change = std::function<Result<void>(Record&)>;

  Records(Store& store, Witness& witness, Gate& gate, Scheduler& scheduler)
      : store_(store), witness_(witness), gate_(gate), scheduler_(scheduler) {}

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
  RecordPtr Stamp(Record::Body body) const;

  // Records that are missing or damaged.
  const std::map<Key, Failure>& alarms() const { return alarms_; }
  void ClearAlarms() { alarms_.clear(); }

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
  Result<void> CheckLineage(const Key& key, const Record& record);
  Task<> ObeyFreeze(const Key& key, Freeze freeze);
  bool IsFrozen(const Record& record) const;
  Failure Raise(const Key& key, Failure error);

  Store& store_;
  Witness& witness_;
  Gate& gate_;
  Scheduler& scheduler_;
  std::map<Key, Cell> cells_;
  std::map<Key, Failure> alarms_;
  std::int64_t epoch_ = 0;  // Of the cluster's record, as last read.
  TaskGroup tasks_;
};

// Puts `freeze` on a record unless it has one as strong, or a recovery has passed it. It leaves the revision
// as it is, which keeps a record that went back behind its witnesses.
Task<RecordPtr> MarkFrozen(Store& store, Key key, Freeze freeze);

}  // namespace idlease
