#include "allocator/core/gauge.h"

#include <algorithm>

#include "allocator/core/tokens.h"
#include "allocator/core/worker_pool.h"

namespace idlease {
namespace {

constexpr int kSamplesPerAge = 64;

UsageSample ReadCounter(const Sequence& sequence, WallTime at) {
  const RangeSettings& range = *sequence.terms.settings.range();
  const std::int64_t remaining = range.CountAbove(sequence.leased_through);
  return {.at = at,
          .version = sequence.terms.version,
          .leased = range.CountAbove(-1) - remaining,
          .remaining = remaining,
          .floor = sequence.terms.floor};
}

// A history that is damaged only delays a forecast, so it is begun again.
Usage UsageIn(const Result<RecordPtr>& record) {
  return record && *record ? (*record)->As<Usage>() : Usage();
}

}  // namespace

// Every allocator works out the same slots. A young sequence has short ones, so that its waste shows early.
WallTime Gauge::SlotOf(const Sequence& sequence, WallTime now) const {
  const Duration wanted =
      std::max((now - sequence.created_at) / kSamplesPerAge,
               kSampleSpacing * static_cast<std::int64_t>(context_.witness.CountSequences()));
  Duration period = kShortestSlot;
  while (period < std::min(wanted, kLongestSlot)) period *= 2;
  return now - now.time_since_epoch() % period;
}

Task<> Gauge::Sample() {
  co_await context_.gate.Check();
  const WallTime now = context_.Clocks().wall;
  std::map<std::string, WallTime> due;
  context_.witness.ForEachSequence([&](const std::string& name, const Sequence& sequence) {
    if (HasCounter(sequence) && readings_[name].sampled_slot != SlotOf(sequence, now))
      due[name] = SlotOf(sequence, now);
    if (sequence.terms.state == SequenceState::kRetired) meter_.ForgetSilent(name);
  });
  // One at a time, since leases share the store and matter more.
  for (const auto& [name, slot] : due) {
    co_await context_.gate.Check();
    readings_[name].sampled_slot = slot;
    std::ignore = co_await Attempt(SampleOne(name, slot));
  }
}

Task<> Gauge::SampleOne(std::string name, WallTime slot) {
  const RecordPtr record = co_await catalog_.ReadSequence(name);
  const Sequence& sequence = record->As<Sequence>();
  const WallTime now = context_.Clocks().wall;
  const auto add = [&](const Result<RecordPtr>& present) -> Result<RecordPtr> {
    if (present.Is(Code::kRefused)) return present;  // A newer release wrote it.
    Usage usage = UsageIn(present);
    std::vector<UsageSample>& samples = usage.samples;
    // Whoever wrote those had a wrong clock.
    std::erase_if(samples, [&](const UsageSample& sample) { return sample.at > now + kLongestSlot; });
    if (samples.empty()) usage.accounts.emplace();
    if (samples.empty() && now > sequence.created_at && now - sequence.created_at < kLongestSlot)
      samples.push_back({.at = sequence.created_at, .version = {sequence.terms.version.epoch}, .floor = 0});
    if (samples.empty() || samples.back().at < slot) {
      UsageSample sample = ReadCounter(sequence, now);
      if (!samples.empty()) sample.served = samples.back().served;
      samples.push_back(sample);
    }
    if (samples.back().at == sequence.created_at) return RecordPtr();
    meter_.AddTo(usage, name);
    Thin(samples);
    return context_.records.Stamp(std::move(usage));
  };
  const RecordPtr written = co_await Rewrite(context_.store, KeyOf<Usage>(name), add);
  if (written) meter_.ForgetSilent(name);
  readings_[name].forecast = MakeForecast(UsageIn(written));
}

Task<Usage> Gauge::Load(std::string name) {
  const std::optional<Stored> stored = co_await context_.store.Read(KeyOf<Usage>(name));
  Usage usage = stored ? UsageIn(stored->record) : Usage();
  readings_[name].forecast = MakeForecast(usage);
  co_return usage;
}

Task<RecordMap> Gauge::Refresh(std::optional<std::string> only) {
  RecordMap sequences = co_await catalog_.ReadSequences(std::move(only));
  co_await catalog_.ReadWorkers(sequences);
  std::vector<std::string> unread;
  for (const auto& [key, record] : sequences) {
    if (HasCounter(record->As<Sequence>()) && !readings_[SequenceOf(key)].forecast)
      unread.push_back(SequenceOf(key));
  }
  co_await ForEach(unread, [&](const std::string& name) -> Task<> { co_await Load(name); });

  co_return sequences;
}

Task<CapacityList> Gauge::Survey(GetCapacity request, TokenInfo token) {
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
    const Usage usage = co_await Load(name);
    Capacity& capacity = list.sequences.emplace_back(Assess(name, sequence));
    const WallTime now = context_.Clocks().wall;
    if (const RangeSettings* range = sequence.terms.settings.range()) {
      for (const UsageSample& sample : usage.samples)
        capacity.history.push_back({sample.at, range->UsedRatio(range->BoundAfter(sample.leased))});
    } else {
      capacity.history.push_back({sequence.terms.settings.snowflake()->layout.epoch, 0});
    }
    capacity.history.push_back({now, capacity.used_ratio});
    capacity.forecast = Project(capacity, TrendOf(name), now);
  }
  co_return list;
}

std::vector<Capacity> Gauge::Known() const {
  std::vector<Capacity> known;
  context_.witness.ForEachSequence([&](const std::string& name, const Sequence& sequence) {
    if (sequence.terms.state != SequenceState::kRetired) known.push_back(Assess(name, sequence));
  });
  return known;
}

Trend Gauge::TrendOf(const std::string& name) const {
  const auto found = readings_.find(name);
  return found != readings_.end() && found->second.forecast ? found->second.forecast->trend : Trend();
}

Capacity Gauge::Assess(const std::string& name, const Sequence& sequence) const {
  const WallTime now = context_.Clocks().wall;
  Capacity capacity =
      AssessCapacity(name, sequence.terms.settings, sequence.leased_through, TrendOf(name), now);
  if (capacity.workers) {
    capacity.free_workers = DescribeWorkers(context_.witness, name, now).free;
  } else if (const auto found = readings_.find(name); found != readings_.end() && found->second.forecast) {
    capacity.wasted = found->second.forecast->wasted;
  }
  return capacity;
}

}  // namespace idlease
