#pragma once

#include <map>
#include <set>

#include "allocator/core/context.h"

namespace idlease {

// Keeps records small: copies their committed ledger entries to pages, and prunes the pages.
class LedgerPager {
 public:
  explicit LedgerPager(Context& context) : context_(context) {}

  // Starts the work that the record of a sequence or a worker ID needs, if any. It is safe to stop at any
  // step, and for several allocators to do at once.
  void Tidy(const Key& key);

 private:
  Task<> Work(Key key);
  Task<> CopyPages(const Key& key, const Ledger& ledger);
  Task<> PruneFirstPage(const Key& key, const Ledger& ledger);
  bool IsOverfull(const Key& key, const Ledger& ledger) const;
  bool MayNeedPruning(const Key& key, const Ledger& ledger) const;

  Context& context_;
  std::set<Key> working_;
  std::map<Key, WallTime> first_page_expiry_;
  TaskGroup tasks_;
};

}  // namespace idlease
