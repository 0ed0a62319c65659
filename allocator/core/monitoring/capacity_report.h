#pragma once

#include <string>
#include <vector>

#include "allocator/core/monitoring/usage_sampler.h"

namespace idlease {

// Says how full each sequence is and when it runs out, for `idlease capacity`, `status` and the metrics.
class CapacityReport {
 public:
  CapacityReport(Context& context, UsageSampler& sampler) : context_(context), sampler_(sampler) {}

  // Reads the sequences and their worker IDs, and each history that this allocator has yet to see.
  Task<RecordMap> Refresh(std::optional<std::string> only);
  Task<CapacityList> List(GetCapacity request, TokenInfo token);
  // From memory alone, for each sequence that is not retired.
  std::vector<Capacity> Known() const;

 private:
  Trend TrendOf(const std::string& name) const;
  Capacity Assess(const std::string& name, const Sequence& sequence) const;

  Context& context_;
  UsageSampler& sampler_;
};

}  // namespace idlease
