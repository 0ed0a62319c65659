#pragma once

#include "allocator/core/audit.h"
#include "allocator/core/catalog.h"

namespace idlease {

// Decides when this allocator may lease: only from a store that it, or a peer, can vouch for.
class Guard {
 public:
  Guard(Context& context, Catalog& catalog, Audit& audit)
      : context_(context), catalog_(catalog), audit_(audit) {}

  // Opens the gate on the present connection, after any wait that it needs. A failure leaves it closed.
  Task<> Admit();
  // Tells the others that an allocator is serving from this store.
  Task<> Beat();

 private:
  Task<> Join();
  bool IsAlone(const Record& cluster) const;
  Task<RecordPtr> ReadCluster();
  Task<> AwaitVouching(Connection connection, RecordPtr proof, BootTime began);
  void CloseUnvouched();
  Task<> ListenForAgents(Connection connection, RecordPtr proof);
  Result<void> CheckUnchanged(Connection connection, const Record& proof, const Record& now) const;
  Result<void> Advance(Cluster& cluster);

  Context& context_;
  Catalog& catalog_;
  Audit& audit_;
};

}  // namespace idlease
