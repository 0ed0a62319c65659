#include "allocator/core/records.h"

#include <algorithm>

namespace idlease {
namespace {

Failure Missing(const Key& key) {
  if (key == kClusterKey) {
    return Fail(
        Code::kMissing,
        "the store has lost the cluster's record, so it was wiped; leasing stays stopped until you run "
        "`idlease recover`");
  }
  return Fail(Code::kMissing, "the record {} is missing from the store; run `idlease recover`", key);
}

RecordPtr WithFreeze(Record record, Freeze freeze) {
  record.freeze = std::move(freeze);
  return Share(std::move(record));
}

}  // namespace

Task<RecordPtr> Records::Read(Key key) { return Enqueue(std::move(key), nullptr); }

Task<RecordPtr> Records::Require(Key key) {
  for (int reads = 0; reads < 2; ++reads) {  // The first may be stale.
    RecordPtr record = co_await Read(key);
    if (record) co_return record;
  }
  co_return Raise(key, Missing(key));
}

Task<RecordPtr> Records::Update(Key key, Change change) { return Enqueue(std::move(key), std::move(change)); }

Task<RecordPtr> Records::Create(Key key, Record::Body body) {
  co_await gate_.Check();
  const RecordPtr record = Stamp(std::move(body));
  co_await store_.Write(key, record, std::nullopt);
  co_return co_await Require(key);
}

RecordPtr Records::Stamp(Record::Body body) const {
  return Share({.cluster = witness_.Find(kClusterKey)->cluster, .epoch = epoch_, .body = std::move(body)});
}

Task<> Records::Settle() {
  std::vector<Key> busy;
  for (const auto& [key, cell] : cells_) {
    if (cell.busy) busy.push_back(key);
  }
  co_await ForEach(busy, [&](const Key& key) -> Task<> { std::ignore = co_await Attempt(Read(key)); });
}

Task<RecordPtr> Records::Enqueue(Key key, Change change) {
  const Future<RecordPtr> done;
  const auto owned = std::make_shared<const Change>(std::move(change));
  Cell& cell = cells_[key];
  cell.queue.push_back({owned, done});
  if (!std::exchange(cell.busy, true)) tasks_.Start(Drive(key));
  co_return co_await done.Wait();
}

Task<> Records::Drive(Key key) {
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
Task<> Records::Fold(const Key& key, Cell& cell, std::vector<Job>& jobs) {
  for (int attempt = 0; attempt < kMaxWriteAttempts; ++attempt) {
    std::ranges::move(std::exchange(cell.queue, {}), std::back_inserter(jobs));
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
      next.epoch = epoch_;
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
        witness_.Note(key, record);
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

Result<void> Records::MayChange(const Key& key, const Cell& cell) {
  if (!cell.record) return Raise(key, Missing(key));
  if (IsFrozen(*cell.record) || key != kClusterKey) TRY(gate_.Check());
  if (IsFrozen(*cell.record)) return Fail(Code::kFrozen, "{} is frozen; run `idlease recover`", key);
  if (!IsCurrent(key, cell)) return Fail(Code::kUnavailable, "{} must be read again; try again", key);
  // A grant that cannot be witnessed is abandoned, so waste none while the disk is failing.
  return witness_.last_sync() ? Result<void>() : witness_.Sync();
}

bool Records::IsCurrent(const Key& key, const Cell& cell) const {
  const Result<Connection> connection = store_.CurrentConnection();
  return cell.record && connection && *connection == cell.version.connection &&
         !witness_.Contradicts(key, *cell.record);
}

Task<> Records::Load(const Key& key, Cell& cell) {
  cell.record = nullptr;
  bool was_absent = false;
  for (int attempt = 0; attempt < kMaxWriteAttempts; ++attempt) {
    const std::optional<Stored> stored = co_await store_.Read(key);
    if (!stored) {
      if (!witness_.Expects(key)) co_return;
      if (std::exchange(was_absent, true)) co_yield Raise(key, Missing(key));
      continue;
    }
    if (!stored->record) {
      const Failure& error = stored->record.error();
      co_yield Raise(key, Fail(Code::kDamaged, "cannot read the record {}: {}{}", key, error.message,
                               error.code == Code::kDamaged ? "; run `idlease recover`" : ""));
    }
    RecordPtr record = *stored->record;
    Version version = stored->version;
    co_await CheckLineage(key, *record);

    const std::optional<Progress> evidence = witness_.Contradicts(key, *record);
    witness_.Note(key, record);
    if (evidence && !IsFrozen(*record)) {
      // The read may only be stale. The store accepts this write only if it was not.
      const std::string reason = fmt::format(
          "the store went back: {} is at revision {} of epoch {}, but revision {} of epoch {} was seen", key,
          record->revision, record->epoch, evidence->revision, evidence->epoch);
      record = WithFreeze(*record, {epoch_, scheduler_.ReadClocks().wall, reason});
      const Written written = co_await store_.Write(key, record, version);
      if (written.outcome == WriteOutcome::kConflict) continue;
      version = written.version;
    }
    alarms_.erase(key);
    if (IsFrozen(*record)) co_await ObeyFreeze(key, *record->freeze);
    cell.record = record;
    cell.version = version;
    co_return;
  }
  co_yield Contended(key);
}

// Checks that the record is of this cluster, and of no epoch that this allocator has yet to enter.
Result<void> Records::CheckLineage(const Key& key, const Record& record) {
  const RecordPtr cluster = witness_.Find(kClusterKey);
  if (cluster && cluster->cluster != record.cluster) {
    return Raise(key,
                 Fail(Code::kDamaged,
                      "the record {} is of cluster {}, but this state directory is of cluster {}; put the "
                      "right store back, or give this allocator a new --state-dir",
                      key, record.cluster, cluster->cluster));
  }
  const bool is_cluster = key == kClusterKey;
  if (is_cluster ? record.epoch == epoch_ : cluster && record.epoch <= epoch_) return {};
  if (gate_.IsOpen()) gate_.Close(StoreState::kChecking, "");
  if (!is_cluster)
    return Fail(Code::kUnavailable,
                "{} is of a recovery that has not ended; if none is running, run `idlease recover`", key);
  epoch_ = record.epoch;
  return {};
}

Task<> Records::ObeyFreeze(const Key& key, Freeze freeze) {
  const StoreState state = freeze.final ? StoreState::kSealed : StoreState::kFrozen;
  const bool spread = key != kClusterKey && gate_.state() != state;
  const std::string reason =
      fmt::format("leasing stopped at {} because {}. {}", FormatTime(freeze.at), freeze.reason,
                  freeze.final ? "Restore that backup elsewhere, and point the agents there"
                               : "Run `idlease recover`, with an --allocator for every allocator");
  gate_.Close(state, reason);
  if (spread) co_await MarkFrozen(store_, kClusterKey, freeze);
}

bool Records::IsFrozen(const Record& record) const { return record.freeze && record.freeze->epoch >= epoch_; }

Failure Records::Raise(const Key& key, Failure error) {
  if (key == kClusterKey) {
    gate_.Close(error.code == Code::kMissing ? StoreState::kMissing : StoreState::kDamaged, error.message);
  } else {
    alarms_[key] = error;
  }
  return error;
}

Task<RecordPtr> MarkFrozen(Store& store, Key key, Freeze freeze) {
  co_return co_await Rewrite(store, key, [&](const Result<RecordPtr>& present) -> Result<RecordPtr> {
    const RecordPtr record = TRY(present);
    if (!record) return Missing(key);
    const std::optional<Freeze>& has = record->freeze;
    const bool as_strong = has && has->epoch >= freeze.epoch && (has->final || !freeze.final);
    return as_strong || record->epoch > freeze.epoch ? nullptr : WithFreeze(*record, freeze);
  });
}

}  // namespace idlease
