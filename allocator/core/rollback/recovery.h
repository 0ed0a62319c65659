#pragma once

#include <string>
#include <vector>

#include "allocator/core/context.h"
#include "allocator/core/rollback/receipt_audit.h"
#include "allocator/core/rollback/recovery_plan.h"

namespace idlease {

// Carries out `idlease recover`. It is safe to stop at any step and run again: the store stays frozen until
// the last write, and no write lowers a bound.
class Recovery {
 public:
  Recovery(Context& context, ReceiptAudit& audit) : context_(context), audit_(audit) {}

  Task<WitnessState> ExportWitness();
  // `witnesses` are those of the request, decoded.
  Task<RecoveryPlan> Run(Recover request, std::vector<WitnessState> witnesses, std::string by);

 private:
  Task<StoreContents> ReadStore(const std::vector<WitnessState>& witnesses);
  Task<> SearchLedgers(const WitnessState& witness, StoreContents& contents);
  Task<RecoveryPlan> ShortenHoldBacks(const Recover& request, WallTime now, const std::string& by);
  Task<> Apply(const Repair& repair, const std::string& by, std::string detail);

  Context& context_;
  ReceiptAudit& audit_;
};

}  // namespace idlease
