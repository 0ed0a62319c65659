#include "allocator/core/leasing/ledger_search.h"

#include <algorithm>

namespace idlease {

std::vector<LedgerEntry> UnpagedEntries(const Record& owner) {
  std::vector<LedgerEntry> entries = owner.ledger().recent;
  const auto* worker = std::get_if<Worker>(&owner.body);
  if (worker != nullptr && worker->holder) entries.push_back(*worker->holder);
  return entries;
}

Task<std::vector<LedgerEntry>> ReadPage(Store& store, const Key& owner, std::int64_t page) {
  const RecordPtr record = co_await ReadRecord(store, PageKey(owner, page));
  co_return record ? record->As<Page>().entries : std::vector<LedgerEntry>();
}

Task<LedgerHit> FindLastEntry(Store& store, Key key, RecordPtr record, IsEarly is_early) {
  std::vector<LedgerEntry> entries = UnpagedEntries(*record);
  bool pruned = record->ledger().first_page > 0;
  if (entries.empty() || !is_early(entries.front())) {
    for (std::int64_t low = record->ledger().first_page, high = record->ledger().next_page; low < high;) {
      const std::int64_t middle = low + (high - low) / 2;
      std::vector<LedgerEntry> page = co_await ReadPage(store, key, middle);
      if (!page.empty() && !is_early(page.front())) {
        high = middle;
      } else {  // An absent page counts as an early one.
        low = middle + 1;
        pruned = page.empty();
        entries = std::move(page);
      }
    }
  }
  const auto late = std::ranges::find_if_not(entries, is_early);
  co_return late == entries.begin() ? LedgerHit{.pruned = pruned} : LedgerHit{*std::prev(late)};
}

Task<LedgerHit> FindLastEntry(Store& store, Key key, RecordPtr record, std::int64_t value) {
  return FindLastEntry(store, std::move(key), std::move(record),
                       [value](const LedgerEntry& entry) { return entry.first <= value; });
}

}  // namespace idlease
