#pragma once

#include <deque>
#include <unordered_set>

#include "allocator/core/context.h"
#include "allocator/core/rollback/suspects.h"

namespace idlease {

// Compares the receipts that agents show with the store. A store that lacks one of their leases has gone
// back, and is frozen.
class ReceiptAudit {
 public:
  explicit ReceiptAudit(Context& context) : context_(context) {}

  // The exchange must be of this cluster. The checks that need the store go on in the background.
  void Examine(const Exchange& exchange);

  // A block that the store took on the present connection is in the ledger, so it needs no search.
  // `connection` is the one from before the reply was made.
  void NoteBlocks(const ExchangeReply& reply, const Result<StoreConnection>& connection);

  // Waits a little while for the searches of the ledger that are under way.
  Task<> Settle();

  // Freezes the store if a receipt is for a record that neither it nor the witness has. The store is then
  // older than that record, and so may be behind on any other.
  Task<> CheckForLostRecords();

 private:
  void CompareRevision(const Receipt& receipt);
  Task<> ReadClaimed(Key key);
  Task<> FreezeIfNeverStored(const Key& key, std::int64_t epoch);

  // A store that went back can catch up with a receipt's revision. Its ledger still shows another holder.
  void CompareLease(const Receipt& receipt);
  void ForgetIfStale();
  bool IsInWitness(const Key& key, const SignedLease& lease) const;
  Task<> SearchLedgers();
  Task<> SearchLedger(const Receipt& receipt);
  // `at_revision` is given if the finding holds only while the record has not moved on.
  Task<> FreezeWithSuspect(const Key& key, const DoubleLease& finding,
                           std::optional<std::int64_t> at_revision);

  Context& context_;
  std::deque<Receipt> queue_;
  std::unordered_set<std::size_t> examined_;  // Hashes of the leases that need no more searching for.
  StoreConnection connection_ = 0;            // The one that `examined_` holds for.
  TaskGroup tasks_;
};

}  // namespace idlease
