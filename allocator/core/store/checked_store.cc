#include "allocator/core/store/checked_store.h"

#include <algorithm>
#include <ranges>

namespace idlease {

Task<RecordPtr> CheckedStore::Read(Key key) { return Enqueue(std::move(key), nullptr); }

Task<RecordPtr> CheckedStore::Require(Key key) {
  for (int reads = 0; reads < 2; ++reads) {  // The first may be stale.
    RecordPtr record = co_await Read(key);
    if (record) co_return record;
  }
  co_return detector_.RaiseMissing(key);
}

Task<RecordPtr> CheckedStore::Update(Key key, Change change) {
  return Enqueue(std::move(key), std::move(change));
}

Task<RecordPtr> CheckedStore::Create(Key key, Record::Body body) {
  co_await gate_.Check();
  const RecordPtr record = NewRecord(std::move(body));
  co_await store_.Write(key, record, std::nullopt);
  co_return co_await Require(key);
}

RecordPtr CheckedStore::NewRecord(Record::Body body) const {
  return Share(
      {.cluster = cache_.Find(kClusterKey)->cluster, .epoch = detector_.epoch(), .body = std::move(body)});
}

Task<> CheckedStore::Settle() {
  std::vector<Key> busy;
  for (const auto& [key, cell] : cells_) {
    if (cell.busy) busy.push_back(key);
  }
  co_await ForEach(busy, [&](const Key& key) -> Task<> { std::ignore = co_await Attempt(Read(key)); });
}

Task<RecordPtr> CheckedStore::Enqueue(Key key, Change change) {
  const Future<RecordPtr> done;
  const auto owned = std::make_shared<const Change>(std::move(change));
  Cell& cell = cells_[key];
  cell.queue.push_back({owned, done});
  if (!std::exchange(cell.busy, true)) tasks_.Start(Drive(key));
  co_return co_await done.Wait();
}

Task<> CheckedStore::Drive(Key key) {
  Cell& cell = cells_[key];
  while (!cell.queue.empty()) {
    std::vector<Job> jobs;
    const Result<void> folded = co_await Attempt(Fold(key, cell, jobs));
    if (folded) continue;
    cell.record = nullptr;
    for (const Job& job : jobs) job.done.Set(folded.error());
  }
  cell.busy = false;
  if (!cell.record) cells_.erase(key);
}

// Takes the queue into `jobs` and does them with one write. A failure is that of every job still open.
Task<> CheckedStore::Fold(const Key& key, Cell& cell, std::vector<Job>& jobs) {
  for (int attempt = 0; attempt < kMaxWriteAttempts; ++attempt) {
    jobs.append_range(std::exchange(cell.queue, {}) | std::views::as_rvalue);
    const auto is_read = [](const Job& job) { return job.change.expired() || !*job.change.lock(); };
    const bool fresh = attempt > 0 || !IsCurrent(key, cell) || std::ranges::any_of(jobs, is_read);
    if (fresh) co_await Load(key, cell);
    for (const Job& job : jobs) {
      if (is_read(job)) job.done.Set(cell.record);
    }
    std::erase_if(jobs, is_read);  // With them go the changes of tasks that were abandoned.
    if (jobs.empty()) co_return;
    if (cell.record && !cell.record->freeze && !IsCurrent(key, cell)) continue;  // A receipt has just come.

    co_await MayChange(key, cell);
    Record next = *cell.record;
    next.freeze.reset();  // MayChange has passed, so a recovery has ended it.
    std::vector<Result<void>> verdicts;
    verdicts.reserve(jobs.size());
    for (const Job& job : jobs) verdicts.push_back((*job.change.lock())(next));
    const auto accepted = std::ranges::count_if(verdicts, [](const auto& verdict) { return !!verdict; });
    if (accepted < std::ssize(jobs) && !fresh) continue;  // Refuse nothing on the word of a cache.

    if (accepted > 0) {
      next.epoch = detector_.epoch();
      ++next.revision;
      const RecordPtr record = Share(std::move(next));
      const Written written = co_await store_.Write(key, record, cell.version);
      if (written.outcome == WriteOutcome::kConflict) continue;
      cell.record = record;
      cell.version = written.version;
      // A receipt that came meanwhile may be for a later write, or for a lost one. Only a read can tell.
      if (witness_.Contradicts(key, *record)) {
        co_await Load(key, cell);
        co_await MayChange(key, cell);
      } else {
        detector_.Note(key, record);
      }
      co_await Timer(scheduler_, 0s).Wait();  // The writes that ended with this one share its sync.
      co_await witness_.Sync();
    }
    const RecordPtr result = cell.record;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      jobs[i].done.Set(verdicts[i] ? Result<RecordPtr>(result) : verdicts[i].error());
    }
    co_return;
  }
  co_yield Contended(key);
}

Result<void> CheckedStore::MayChange(const Key& key, const Cell& cell) {
  if (!cell.record) return detector_.RaiseMissing(key);
  if (detector_.IsFrozen(*cell.record) || key != kClusterKey) TRY(gate_.Check());
  if (detector_.IsFrozen(*cell.record))
    return Fail(ErrorCode::kFrozen, "{} is frozen; run `idlease recover`", key);
  if (!IsCurrent(key, cell)) return Fail(ErrorCode::kUnavailable, "{} must be read again; try again", key);
  // A lease that cannot be witnessed is abandoned, so waste none while the disk is failing.
  return witness_.last_sync() ? Result<void>() : witness_.Sync();
}

bool CheckedStore::IsCurrent(const Key& key, const Cell& cell) const {
  const Result<StoreConnection> connection = store_.CurrentConnection();
  return cell.record && connection && *connection == cell.version.connection &&
         !witness_.Contradicts(key, *cell.record);
}

Task<> CheckedStore::Load(const Key& key, Cell& cell) {
  cell.record = nullptr;
  const CheckedRecord read = co_await detector_.Read(key);
  cell.record = read.record;
  cell.version = read.version;
}

}  // namespace idlease
