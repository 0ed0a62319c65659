#pragma once

#include "allocator/core/store/store.h"

namespace idlease {

// The entries that the record of a sequence or a worker ID holds itself, oldest first.
std::vector<LedgerEntry> UnpagedEntries(const Record& owner);
// Empty if the page was pruned or lost.
Task<std::vector<LedgerEntry>> ReadPage(Store& store, const Key& owner, std::int64_t page);

struct LedgerHit {
  std::optional<LedgerEntry> entry;
  bool pruned = false;  // There is no entry, but there may have been.
};

// Holds for a ledger's entries up to some point, and for none after it.
using IsEarly = std::function<bool(const LedgerEntry&)>;

// Bisects the record's ledger for its last early entry.
Task<LedgerHit> FindLastEntry(Store& store, Key key, RecordPtr record, IsEarly is_early);
// The same, for the last that starts at or below `value`.
Task<LedgerHit> FindLastEntry(Store& store, Key key, RecordPtr record, std::int64_t value);

}  // namespace idlease
