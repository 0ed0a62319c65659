// From a sequence's history of use to its trend. docs/capacity.md explains the method.
#pragma once

#include "allocator/core/store/record.h"

namespace idlease {

struct Forecast {
  Trend trend;
  std::optional<std::int64_t> wasted = 0;  // Empty if there are too many agents to tell.
};

// Ignores the last sample, which other allocators may still be adding to.
Forecast MakeForecast(const Usage& usage);

// Drops the samples that are too old, or closer together than their age needs.
void Thin(std::vector<UsageSample>& samples);

}  // namespace idlease
