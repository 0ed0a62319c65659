#pragma once

#include <map>
#include <string>

#include "allocator/core/catalog.h"
#include "allocator/core/forecast.h"
#include "allocator/core/meter.h"

namespace idlease {

// Samples the use of each counter into the store, and says when each sequence runs out. All allocators add
// what their own agents hold and have served to the same sample, so each then has the same history. None of
// it takes part in uniqueness.
class Gauge {
 public:
  Gauge(Context& context, Catalog& catalog, Meter& meter)
      : context_(context), catalog_(catalog), meter_(meter) {}

  // Samples the sequences whose time has come.
  Task<> Sample();

  // Reads the sequences and their worker IDs, and each history that this allocator has yet to see.
  Task<RecordMap> Refresh(std::optional<std::string> only);
  Task<CapacityList> Survey(GetCapacity request, TokenInfo token);
  // From memory alone, for each sequence that is not retired.
  std::vector<Capacity> Known() const;

 private:
  struct Reading {
    WallTime sampled_slot;
    std::optional<Forecast> forecast;  // Empty until the history has been read.
  };

  WallTime SlotOf(const Sequence& sequence, WallTime now) const;
  Task<> SampleOne(std::string name, WallTime slot);
  Task<Usage> Load(std::string name);
  Trend TrendOf(const std::string& name) const;
  Capacity Assess(const std::string& name, const Sequence& sequence) const;

  Context& context_;
  Catalog& catalog_;
  Meter& meter_;
  std::map<std::string, Reading> readings_;
};

}  // namespace idlease
