#pragma once

#include <map>
#include <string>

#include "allocator/core/monitoring/forecast.h"
#include "allocator/core/monitoring/usage_meter.h"

namespace idlease {

// Writes each counter's history of use into the store, and keeps a forecast from it. Every allocator adds
// what its own agents hold and have served to the same sample, so all of them have the same history.
class UsageSampler {
 public:
  UsageSampler(Context& context, UsageMeter& meter) : context_(context), meter_(meter) {}

  // Samples the sequences whose time has come.
  Task<> Sample();
  // Reads a sequence's history, and makes its forecast anew.
  Task<Usage> Load(std::string name);
  // Null until the history has been read.
  const Forecast* FindForecast(const std::string& name) const;

 private:
  struct Reading {
    WallTime sampled_period;
    std::optional<Forecast> forecast;
  };

  WallTime PeriodStart(const Sequence& sequence, WallTime now) const;
  Task<> SampleOne(std::string name, WallTime period_start);

  Context& context_;
  UsageMeter& meter_;
  std::map<std::string, Reading> readings_;
};

}  // namespace idlease
