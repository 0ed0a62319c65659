#include "allocator/core/rollback/rollback_detector.h"

#include <utility>

namespace idlease {
namespace {

Failure Missing(const Key& key) {
  if (key == kClusterKey) {
    return Fail(
        ErrorCode::kMissing,
        "the store has lost the cluster's record, so it was wiped; leasing stays stopped until you run "
        "`idlease recover`");
  }
  return Fail(ErrorCode::kMissing, "the record {} is missing from the store; run `idlease recover`", key);
}

RecordPtr WithFreeze(Record record, Freeze freeze) {
  record.freeze = std::move(freeze);
  return Share(std::move(record));
}

}  // namespace

Task<CheckedRecord> RollbackDetector::Read(const Key& key) {
  bool was_absent = false;
  for (int attempt = 0; attempt < kMaxWriteAttempts; ++attempt) {
    const std::optional<Stored> stored = co_await store_.Read(key);
    if (!stored) {
      if (!witness_.Expects(key)) co_return CheckedRecord();
      if (std::exchange(was_absent, true)) co_yield RaiseMissing(key);
      continue;
    }
    if (!stored->record) {
      const Failure& error = stored->record.error();
      co_yield Raise(key, Fail(ErrorCode::kDamaged, "cannot read the record {}: {}{}", key, error.message,
                               error.code == ErrorCode::kDamaged ? "; run `idlease recover`" : ""));
    }
    RecordPtr record = *stored->record;
    Version version = stored->version;
    co_await CheckLineage(key, *record);

    const std::optional<Progress> evidence = witness_.Contradicts(key, *record);
    Note(key, record);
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
    co_return CheckedRecord{record, version};
  }
  co_return Contended(key);
}

// Checks that the record is of this cluster, and of no epoch that this allocator has yet to enter.
Result<void> RollbackDetector::CheckLineage(const Key& key, const Record& record) {
  const RecordPtr cluster = cache_.Find(kClusterKey);
  if (cluster && cluster->cluster != record.cluster) {
    return Raise(key,
                 Fail(ErrorCode::kDamaged,
                      "the record {} is of cluster {}, but this state directory is of cluster {}; put the "
                      "right store back, or give this allocator a new --state-dir",
                      key, record.cluster, cluster->cluster));
  }
  const bool is_cluster = key == kClusterKey;
  if (is_cluster ? record.epoch == epoch_ : cluster && record.epoch <= epoch_) return {};
  if (gate_.IsOpen()) gate_.Close(StoreState::kChecking, "");
  if (!is_cluster)
    return Fail(ErrorCode::kUnavailable,
                "{} is of a recovery that has not ended; if none is running, run `idlease recover`", key);
  epoch_ = record.epoch;
  return {};
}

Task<> RollbackDetector::ObeyFreeze(const Key& key, Freeze freeze) {
  const StoreState state = freeze.final ? StoreState::kSealed : StoreState::kFrozen;
  const bool spread = key != kClusterKey && gate_.state() != state;
  const std::string reason =
      fmt::format("leasing stopped at {} because {}. {}", FormatTime(freeze.at), freeze.reason,
                  freeze.final ? "Restore that backup elsewhere, and point the agents there. If its file was "
                                 "lost or never finished, `idlease backup FILE --final` writes it again"
                               : "Run `idlease recover`, with an --allocator for every allocator");
  gate_.Close(state, reason);
  if (spread) co_await MarkFrozen(store_, kClusterKey, freeze);
}

bool RollbackDetector::IsFrozen(const Record& record) const {
  return record.freeze && record.freeze->epoch >= epoch_;
}

void RollbackDetector::Note(const Key& key, const RecordPtr& record) {
  if (witness_.Note(key, record)) cache_.Put(key, record);
}

Failure RollbackDetector::RaiseMissing(const Key& key) { return Raise(key, Missing(key)); }

Failure RollbackDetector::Raise(const Key& key, Failure error) {
  if (key == kClusterKey) {
    gate_.Close(error.code == ErrorCode::kMissing ? StoreState::kMissing : StoreState::kDamaged,
                error.message);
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
