#include "allocator/core/monitoring/capacity_report.h"

#include <algorithm>

#include "allocator/core/admin/tokens.h"
#include "allocator/core/leasing/worker_pool.h"

namespace idlease {

Task<RecordMap> CapacityReport::Refresh(std::optional<std::string> only) {
  RecordMap sequences = co_await context_.loader.ReadSequences(std::move(only));
  co_await context_.loader.ReadWorkers(sequences);
  std::vector<std::string> unread;
  for (const auto& [key, record] : sequences) {
    if (HasCounter(record->As<Sequence>()) && sampler_.FindForecast(SequenceOf(key)) == nullptr)
      unread.push_back(SequenceOf(key));
  }
  co_await ForEach(unread, [&](const std::string& name) -> Task<> { co_await sampler_.Load(name); });

  co_return sequences;
}

Task<CapacityList> CapacityReport::List(GetCapacity request, TokenInfo token) {
  if (request.sequence) co_await CheckCovers(token, *request.sequence);
  const RecordMap sequences = co_await Refresh(request.sequence);
  CapacityList list;
  for (const auto& [key, record] : sequences) {
    const std::string name = SequenceOf(key);
    const Sequence& sequence = record->As<Sequence>();
    if (!request.sequence) {
      if (token.Covers(name) && sequence.terms.state != SequenceState::kRetired)
        list.sequences.push_back(Assess(name, sequence));
      continue;
    }
    const Usage usage = co_await sampler_.Load(name);
    Capacity& capacity = list.sequences.emplace_back(Assess(name, sequence));
    const WallTime now = context_.Clocks().wall;
    sequence.terms.settings.ByResource(
        [&](const CounterSettings& counter) {
          for (const UsageSample& sample : usage.samples)
            capacity.history.push_back({sample.at, counter.UsedRatio(counter.BoundAfter(sample.leased))});
        },
        [&](const SnowflakeSettings& snowflake) { capacity.history.push_back({snowflake.layout.epoch, 0}); });
    capacity.history.push_back({now, capacity.used_ratio});
    capacity.forecast = Project(capacity, TrendOf(name), now);
  }
  co_return list;
}

std::vector<Capacity> CapacityReport::Known() const {
  std::vector<Capacity> known;
  context_.cache.ForEachSequence([&](const std::string& name, const Sequence& sequence) {
    if (sequence.terms.state != SequenceState::kRetired) known.push_back(Assess(name, sequence));
  });
  return known;
}

Trend CapacityReport::TrendOf(const std::string& name) const {
  const Forecast* forecast = sampler_.FindForecast(name);
  return forecast != nullptr ? forecast->trend : Trend();
}

Capacity CapacityReport::Assess(const std::string& name, const Sequence& sequence) const {
  const WallTime now = context_.Clocks().wall;
  Capacity capacity =
      AssessCapacity(name, sequence.terms.settings, sequence.leased_through, TrendOf(name), now);
  if (capacity.workers) {
    capacity.free_workers = DescribeWorkers(context_.cache, name, now).free;
  } else if (const Forecast* forecast = sampler_.FindForecast(name)) {
    capacity.wasted = forecast->wasted;
  }
  return capacity;
}

}  // namespace idlease
