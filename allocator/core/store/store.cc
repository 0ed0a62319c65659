#include "allocator/core/store/store.h"

namespace idlease {

Task<RecordPtr> ReadRecord(Store& store, Key key) {
  const std::optional<Stored> stored = co_await store.Read(key);
  if (!stored) co_return nullptr;
  co_return co_await Within(key, stored->record);
}

Task<RecordPtr> Rewrite(Store& store, Key key, Revise revise) {
  for (int attempt = 0; attempt < kMaxWriteAttempts; ++attempt) {
    const std::optional<Stored> stored = co_await store.Read(key);
    const Result<RecordPtr> present = stored ? Within(key, stored->record) : RecordPtr();
    if (present.Is(ErrorCode::kRefused)) co_yield present.error();  // A newer release's record is not damage.
    const RecordPtr revised = co_await revise(present);
    if (!revised) co_return co_await present;
    const std::optional<Version> expected = stored ? std::optional(stored->version) : std::nullopt;
    const Written written = co_await store.Write(key, revised, expected);
    if (written.outcome == WriteOutcome::kApplied) co_return revised;
  }
  co_return Contended(key);
}

Task<> Overwrite(Store& store, Key key, RecordPtr record) {
  co_await Rewrite(store, key, [&](const Result<RecordPtr>&) { return record; });
}

Task<> WriteIfAbsent(Store& store, Key key, RecordPtr record) {
  co_await Rewrite(store, key,
                   [&](const Result<RecordPtr>& present) { return present && *present ? nullptr : record; });
}

Task<RecordPtr> ProveFresh(Store& store) {
  RecordPtr proof =
      co_await Rewrite(store, kClusterKey, [](const Result<RecordPtr>& present) { return present; });
  if (!proof) co_yield Fail(ErrorCode::kUnavailable, "the cluster's record came and went");
  co_return proof;
}

Failure Contended(const Key& key) {
  return Fail(ErrorCode::kUnavailable, "other allocators changed {} {} times in a row; try again", key,
              kMaxWriteAttempts);
}

}  // namespace idlease
