#pragma once

#include <string>
#include <vector>

#include "allocator/core/audit.h"
#include "allocator/core/catalog.h"
#include "allocator/core/recovery_plan.h"

namespace idlease {

// Carries out `idlease recover`. It is safe to stop at any step and run again: the store stays frozen until
// the last write, and no write lowers a bound.
class Recovery {
 public:
  Recovery(Context& context, Catalog& catalog, Audit& audit)
      : context_(context), catalog_(catalog), audit_(audit) {}

  Task<Testimony> Testify();
  // `witnesses` are those of the request, decoded.
  Task<RecoveryPlan> Run(Recover request, std::vector<Testimony> witnesses, std::string by);

 private:
  Task<StoreSurvey> SurveyStore(const std::vector<Testimony>& witnesses);
  Task<> SearchLedgers(const Testimony& witness, StoreSurvey& survey);
  Task<RecoveryPlan> ShortenHolds(const Recover& request, WallTime now, const std::string& by);
  Task<> Apply(const Repair& repair, const std::string& by, std::string detail);

  Context& context_;
  Catalog& catalog_;
  Audit& audit_;
};

}  // namespace idlease
