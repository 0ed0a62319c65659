// A suspect is a span of IDs that may have been issued twice. It is kept so that users can repair their data.
#pragma once

#include "allocator/core/store/store.h"

namespace idlease {

struct DoubleLease {
  Suspect suspect;           // All that may have been leased again. The caller fills in when it was found.
  std::int64_t highest = 0;  // The last value that the one lease shows to be in doubt.

  bool IsKnownTo(const Sequence& sequence) const;
};

// Looks for a lease that was once granted from `key` in the ledger of the record that the store has now.
// Empty unless the store has lost that lease and has leased more since. `ahead` says that the lease is known
// to come from a later revision than `stored`.
Task<std::optional<DoubleLease>> FindLeasedTwice(Store& store, Key key, RecordPtr stored, LedgerEntry lease,
                                                 bool ahead);

// The suspect that holds a counter value, or a millisecond of a slot, that `instance` had leased. Null if
// none.
const Suspect* FindSuspect(const Sequence& sequence, std::optional<int> slot, std::int64_t value,
                           std::string_view instance);

SuspectInfo DescribeSuspect(std::string name, const Sequence& sequence, const Suspect& suspect);

}  // namespace idlease
