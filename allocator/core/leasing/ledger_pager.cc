#include "allocator/core/leasing/ledger_pager.h"

#include <numeric>

namespace idlease {
namespace {

std::int64_t FullPages(const Ledger& ledger) { return std::ssize(ledger.recent) / ledger.page_size; }

}  // namespace

void LedgerPager::Tidy(const Key& key) {
  const RecordPtr copy = context_.cache.Find(key);
  if (!copy) return;  // The record is behind a receipt, so it was not cached.
  const Ledger& ledger = copy->ledger();
  if ((FullPages(ledger) == 0 && !MayNeedPruning(key, ledger)) || !working_.insert(key).second) return;
  tasks_.Start(Work(key), [this, key](const Result<void>&) { working_.erase(key); });
}

Task<> LedgerPager::Work(Key key) {
  for (;;) {
    co_await context_.gate.Check();
    const RecordPtr record = context_.cache.Find(key);
    if (FullPages(record->ledger()) > 0 && !IsOverfull(key, record->ledger())) {
      co_await CopyPages(key, record->ledger());
    } else if (MayNeedPruning(key, record->ledger())) {
      co_await PruneFirstPage(key, record->ledger());
    } else {
      co_return;
    }
  }
}

Task<> LedgerPager::CopyPages(const Key& key, const Ledger& ledger) {
  std::vector<std::int64_t> pages(static_cast<std::size_t>(FullPages(ledger)));
  std::iota(pages.begin(), pages.end(), ledger.next_page);
  co_await ForEach(pages, [&](std::int64_t page) {
    const auto first = ledger.recent.begin() + (page - ledger.next_page) * ledger.page_size;
    // What is there is the same, unless it is from a history that a recovery did not keep.
    return Overwrite(context_.store, PageKey(key, page),
                     context_.checked_store.NewRecord(Page{{first, first + ledger.page_size}}));
  });
  co_await context_.checked_store.Update(key, [&](Record& record) -> Result<void> {
    Ledger& now = record.ledger();
    if (now.next_page < ledger.next_page)
      return Fail(ErrorCode::kUnavailable, "a recovery took place meanwhile");
    const std::int64_t copied = std::clamp<std::int64_t>(pages.back() + 1 - now.next_page, 0, FullPages(now));
    now.recent.erase(now.recent.begin(), now.recent.begin() + copied * now.page_size);
    now.next_page += copied;
    return {};
  });
}

Task<> LedgerPager::PruneFirstPage(const Key& key, const Ledger& ledger) {
  const Key page_key = PageKey(key, ledger.first_page);
  if (!IsOverfull(key, ledger)) {
    const Result<RecordPtr> page = co_await Attempt(ReadRecord(context_.store, page_key));
    if (!page && !page.Is(ErrorCode::kDamaged)) co_yield page.error();
    // A page that is absent or damaged has nothing to keep.
    if (page && *page) {
      const LedgerEntry& newest = (*page)->As<Page>().entries.back();
      // A worker ID's lease is in use until its ceiling, which may be long after it was made.
      const WallTime used = IsKeyOf<Worker>(key) ? FromUnixMillis(newest.last) : newest.granted_at;
      first_page_expiry_[key] = std::min(used, kEndOfTime) + context_.config.ledger_life;
      if (!MayNeedPruning(key, ledger)) co_return;
    }
  }
  co_await context_.store.Remove(page_key);
  first_page_expiry_.erase(key);
  co_await context_.checked_store.Update(key, [&](Record& record) -> Result<void> {
    Ledger& now = record.ledger();
    now.first_page = std::clamp(ledger.first_page + 1, now.first_page, now.next_page);
    return {};
  });
}

bool LedgerPager::IsOverfull(const Key& key, const Ledger& ledger) const {
  const LedgerPolicy& policy =
      IsKeyOf<Worker>(key) ? context_.config.worker_ledger : context_.config.block_ledger;
  return ledger.next_page - ledger.first_page > policy.max_pages;
}

bool LedgerPager::MayNeedPruning(const Key& key, const Ledger& ledger) const {
  if (ledger.first_page == ledger.next_page) return false;
  const auto expiry = first_page_expiry_.find(key);
  return IsOverfull(key, ledger) || expiry == first_page_expiry_.end() ||
         expiry->second <= context_.Clocks().wall;
}

}  // namespace idlease
