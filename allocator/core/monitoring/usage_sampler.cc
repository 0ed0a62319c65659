#include "allocator/core/monitoring/usage_sampler.h"

#include <algorithm>

namespace idlease {
namespace {

constexpr int kSamplesPerAge = 64;

UsageSample ReadCounter(const Sequence& sequence, WallTime at) {
  const CounterSettings& counter = *sequence.terms.settings.counter();
  const std::int64_t remaining = counter.CountAbove(sequence.leased_through);
  return {.at = at,
          .version = sequence.terms.version,
          .leased = counter.CountAbove(-1) - remaining,
          .remaining = remaining,
          .floor = sequence.terms.floor};
}

// A history that is damaged only delays a forecast, so it is begun again.
Usage UsageIn(const Result<RecordPtr>& record) {
  return record && *record ? (*record)->As<Usage>() : Usage();
}

}  // namespace

// Every allocator works out the same periods. A young sequence has short ones, so that its waste shows early.
WallTime UsageSampler::PeriodStart(const Sequence& sequence, WallTime now) const {
  const Duration wanted =
      std::max((now - sequence.created_at) / kSamplesPerAge,
               kSampleSpacing * static_cast<std::int64_t>(context_.cache.CountSequences()));
  Duration period = kShortestSamplePeriod;
  while (period < std::min(wanted, kLongestSamplePeriod)) period *= 2;
  return now - now.time_since_epoch() % period;
}

Task<> UsageSampler::Sample() {
  co_await context_.gate.Check();
  const WallTime now = context_.Clocks().wall;
  std::map<std::string, WallTime> due;
  context_.cache.ForEachSequence([&](const std::string& name, const Sequence& sequence) {
    if (HasCounter(sequence) && readings_[name].sampled_period != PeriodStart(sequence, now))
      due[name] = PeriodStart(sequence, now);
    if (sequence.terms.state == SequenceState::kRetired) meter_.ForgetSilent(name);
  });
  // One at a time, since leases share the store and matter more.
  for (const auto& [name, period_start] : due) {
    co_await context_.gate.Check();
    readings_[name].sampled_period = period_start;
    std::ignore = co_await Attempt(SampleOne(name, period_start));
  }
}

Task<> UsageSampler::SampleOne(std::string name, WallTime period_start) {
  const RecordPtr record = co_await context_.loader.ReadSequence(name);
  const Sequence& sequence = record->As<Sequence>();
  const WallTime now = context_.Clocks().wall;
  const auto add = [&](const Result<RecordPtr>& present) -> Result<RecordPtr> {
    if (present.Is(ErrorCode::kRefused)) return present;  // A newer release wrote it.
    Usage usage = UsageIn(present);
    std::vector<UsageSample>& samples = usage.samples;
    // Whoever wrote those had a wrong clock.
    std::erase_if(samples, [&](const UsageSample& sample) { return sample.at > now + kLongestSamplePeriod; });
    if (samples.empty()) usage.accounts.emplace();
    if (samples.empty() && now > sequence.created_at && now - sequence.created_at < kLongestSamplePeriod)
      samples.push_back({.at = sequence.created_at, .version = {sequence.terms.version.epoch}, .floor = 0});
    if (samples.empty() || samples.back().at < period_start) {
      UsageSample sample = ReadCounter(sequence, now);
      if (!samples.empty()) sample.served = samples.back().served;
      samples.push_back(sample);
    }
    if (samples.back().at == sequence.created_at) return RecordPtr();
    meter_.AddTo(usage, name);
    Thin(samples);
    return context_.checked_store.NewRecord(std::move(usage));
  };
  const RecordPtr written = co_await Rewrite(context_.store, KeyOf<Usage>(name), add);
  if (written) meter_.ForgetSilent(name);
  readings_[name].forecast = MakeForecast(UsageIn(written));
}

Task<Usage> UsageSampler::Load(std::string name) {
  const std::optional<Stored> stored = co_await context_.store.Read(KeyOf<Usage>(name));
  Usage usage = stored ? UsageIn(stored->record) : Usage();
  readings_[name].forecast = MakeForecast(usage);
  co_return usage;
}

const Forecast* UsageSampler::FindForecast(const std::string& name) const {
  const auto found = readings_.find(name);
  return found != readings_.end() && found->second.forecast ? &*found->second.forecast : nullptr;
}

}  // namespace idlease
