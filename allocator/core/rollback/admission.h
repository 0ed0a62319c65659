#pragma once

#include "allocator/core/context.h"
#include "allocator/core/rollback/receipt_audit.h"

namespace idlease {

// Decides when this allocator may start leasing, after each start and each reconnection. It compares the
// whole store with its witness. Then it waits until another allocator, whose witness may know more, has had
// the chance to object.
class Admission {
 public:
  Admission(Context& context, ReceiptAudit& audit) : context_(context), audit_(audit) {}

  // Opens the gate on the present connection, after any wait that it needs. A failure leaves it closed.
  Task<> Admit();
  // Tells the others that an allocator is serving from this store.
  Task<> WriteHeartbeat();

 private:
  Task<> Join();
  bool IsAlone(const Record& cluster) const;
  Task<RecordPtr> ReadCluster();
  Task<> AwaitVouching(StoreConnection connection, RecordPtr proof, BootTime began);
  void CloseUnvouched();
  Task<> ListenForAgents(StoreConnection connection, RecordPtr proof);
  Result<void> CheckUnchanged(StoreConnection connection, const Record& proof, const Record& now) const;
  Result<void> Advance(Cluster& cluster);

  Context& context_;
  ReceiptAudit& audit_;
};

}  // namespace idlease
