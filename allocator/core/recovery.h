#pragma once

#include <string>
#include <vector>

#include "allocator/core/context.h"
#include "allocator/core/recovery_plan.h"

namespace idlease {

// Carries out `idlease recover`. It is safe to stop at any step and run again: the store stays frozen until
// the last write, and no write lowers a bound.
class Recovery {
 public:
  explicit Recovery(Context& context) : context_(context) {}

  Task<Testimony> Testify();
  // `witnesses` are those of the request, decoded.
  Task<RecoveryPlan> Run(Recover request, std::vector<Testimony> witnesses, std::string by);

 private:
  Task<StoreSurvey> SurveyStore(const std::vector<Testimony>& witnesses);
  Task<> Apply(const Repair& repair, const std::string& by, std::string detail);

  Context& context_;
};

}  // namespace idlease
