#include "allocator/core/monitoring/forecast.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace idlease {
namespace {

using Series = std::vector<double>;

constexpr std::size_t kWeek = 7;
constexpr std::size_t kMostBins = 4 * kWeek;
constexpr std::size_t kLeastBins = 4;  // A burst can then be told from the rest.
// With less than a day of history, only an end this many times as far off is named.
constexpr double kEarlyReach = 10;
constexpr double kBurstFactor = 1.3;
constexpr double kLeastSignificance = 4;  // Standard errors.
constexpr double kLeastGrowth = 2e-4;     // Doubling in ten years.
// So that a sample taken while a lease was on its way to an agent counts for nothing.
constexpr std::size_t kSmoothing = 3;
constexpr std::size_t kMostSamples = 1'000;  // They stand in one record.

double Mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double Median(Series values) {
  std::ranges::sort(values);
  return values.empty() ? 0 : values[(values.size() - 1) / 2];
}

// Whether the counter may have moved between the two without leasing: for a floor, or in a recovery.
bool MayHaveLeapt(const UsageSample& from, const UsageSample& to) {
  return from.floor != to.floor ||
         (to.floor ? from.version.epoch != to.version.epoch : from.version != to.version);
}

// What was leased between two samples, but neither served nor added to what agents hold. It is negative when
// the first was taken while a lease was on its way to an agent.
__int128_t LostBetween(const UsageSample& from, const UsageSample& to) {
  const auto unaccounted = [](const UsageSample& sample) {
    return __int128_t{sample.leased} - sample.held - sample.served;
  };
  return MayHaveLeapt(from, to) ? 0 : unaccounted(to) - unaccounted(from);
}

// A real loss stays, so it is the least that the latest samples all show.
std::int64_t Waste(std::span<const UsageSample> samples) {
  __int128_t lost = 0;
  __int128_t least = samples.size() > kSmoothing ? kInt64Max : 0;
  for (std::size_t i = 1; i < samples.size(); ++i) {
    lost += LostBetween(samples[i - 1], samples[i]);
    if (i + kSmoothing >= samples.size()) least = std::min(least, lost);
  }
  return static_cast<std::int64_t>(std::max<__int128_t>(least, 0));
}

// How many IDs were served or lost by each sample.
Series Consumption(std::span<const UsageSample> samples) {
  Series totals{0};
  for (std::size_t i = 1; i < samples.size(); ++i) {
    const UsageSample& from = samples[i - 1];
    const UsageSample& to = samples[i];
    totals.push_back(totals.back() + static_cast<double>(LostBetween(from, to) + to.served - from.served));
  }
  Series smooth = totals;
  for (std::size_t i = 0; i + kSmoothing <= totals.size(); ++i)
    smooth[i + 1] = Median({&totals[i], &totals[i] + kSmoothing});
  return smooth;
}

// What was consumed in each of up to kMostBins whole periods up to `end`, oldest first.
Series Bin(std::span<const UsageSample> samples, const Series& totals, Duration period, WallTime end) {
  const auto total_at = [&](WallTime time) {
    const auto i = static_cast<std::size_t>(
        std::ranges::lower_bound(samples.subspan(1), time, {}, &UsageSample::at) - samples.begin());
    return std::lerp(totals[i - 1], totals[i],
                     Days(time - samples[i - 1].at) / (samples[i].at - samples[i - 1].at));
  };
  Series bins;
  for (; bins.size() < kMostBins && end - period >= samples.front().at; end -= period)
    bins.insert(bins.begin(), total_at(end) - total_at(end - period));
  return bins;
}

// The growth a day between each bin and the one `lag` before it.
Series Growths(const Series& bins, std::size_t lag) {
  Series growths;
  for (std::size_t i = lag; i < bins.size(); ++i) {
    if (bins[i] > 0 && bins[i - lag] > 0)
      growths.push_back(std::log(bins[i] / bins[i - lag]) / static_cast<double>(lag));
  }
  return 2 * growths.size() >= bins.size() ? growths : Series();
}

// If the busiest bin stands well above all but its neighbours, it and any neighbour like it become usual
// ones. A peak that comes twice is part of the trend, and stays.
void FlattenBurst(Series& bins, double growth) {
  // Growth is taken out first, or it would hide an early burst.
  const auto scale = [&](std::size_t i) { return std::exp(growth * static_cast<double>(i)); };
  Series level;
  for (std::size_t i = 0; i < bins.size(); ++i) level.push_back(bins[i] / scale(i));
  const auto peak = static_cast<std::size_t>(std::ranges::max_element(level) - level.begin());
  Series others;
  for (std::size_t i = 0; i < bins.size(); ++i) {
    if (i + 1 < peak || i > peak + 1) others.push_back(std::max(level[i], 0.0));
  }
  const double limit = kBurstFactor * std::ranges::max(others);
  for (std::size_t i = 0; i < bins.size(); ++i) {
    if (level[i] > limit) bins[i] = Median(others) * scale(i);
  }
}

// Zero unless the growths agree too well for chance.
double SignificantGrowth(const Series& growths) {
  if (growths.size() < kLeastBins) return 0;
  const double mean = Mean(growths);
  double squares = 0;
  for (const double growth : growths) squares += (growth - mean) * (growth - mean);
  const auto count = static_cast<double>(growths.size());
  return mean > std::max(kLeastGrowth, kLeastSignificance * std::sqrt(squares / (count - 1) / count)) ? mean
                                                                                                      : 0;
}

// As it is `later` than the last bin.
Trend Fit(Series bins, Duration period, Days later) {
  // Comparing each day with the same day a week before cancels a weekly cycle. Hours show a day's cycle, not
  // growth.
  const std::size_t lag = period < 24h ? bins.size() : bins.size() >= 2 * kWeek ? kWeek : 1;
  FlattenBurst(bins, Median(Growths(bins, lag)));
  const double growth = SignificantGrowth(Growths(bins, lag));
  const std::size_t week = std::min(kWeek, bins.size());
  const double lately = Mean(std::span(bins).last(week)) * (Days(1) / period);
  if (growth > 0) {
    // That is the rate in the middle of the last week, so grow it up to the present.
    const double age = static_cast<double>(week) / 2 + later.count();
    return {Model::kCompound, lately * std::exp(growth * age), growth};
  }
  // A rate that has stepped up is taken at its new level. One that has dropped may yet come back.
  const double usual = Mean(std::span(bins).last(bins.size() / week * week)) * (Days(1) / period);
  const double per_day = period < 24h                    ? Mean(bins) * (Days(1) / period)
                         : lately > kBurstFactor * usual ? lately
                                                         : usual;
  return per_day > 0 ? Trend{Model::kSteady, per_day} : Trend{Model::kIdle};
}

}  // namespace

Forecast MakeForecast(const Usage& usage) {
  if (usage.samples.size() < 3) return {};
  const std::span samples(usage.samples.begin(), usage.samples.end() - 1);
  const Series totals = Consumption(samples);
  Forecast forecast{.wasted = Waste(samples)};
  if (usage.accounts && usage.accounts->size() >= kMaxAccounts) forecast.wasted.reset();

  const Duration span = samples.back().at - samples.front().at;
  const Duration period = span > (kLeastBins + 1) * 24h ? 24h : span > kMostBins * 1h ? 4h : 1h;
  if (span < kLeastBins * period) return forecast;
  // Days end where the thinned history has its samples, so that none borrows from its neighbour.
  const WallTime end =
      period < 24h ? samples.back().at : std::chrono::floor<std::chrono::days>(samples.back().at);
  const Trend trend = Fit(Bin(samples, totals, period, end), period, samples.back().at - end);
  const std::optional<Days> left = trend.TimeToUse(samples.back().remaining);
  if (span >= 24h || (left && *left <= kEarlyReach * span)) forecast.trend = trend;
  return forecast;
}

void Thin(std::vector<UsageSample>& samples) {
  // By the sample before last, so that one wrong clock cannot age the whole history.
  const WallTime now = samples[samples.size() - std::min<std::size_t>(samples.size(), 2)].at;
  std::vector<UsageSample> kept;
  for (const UsageSample& sample : samples) {
    const Duration grain = now - sample.at > kHourlyHistory ? 24h : 1h;
    const bool is_latest = &sample + kSmoothing >= &samples.back();
    // Nothing between the two samples of a leap is counted, so they must stay close together.
    const bool borders_leap =
        !is_latest && !kept.empty() && kept.size() < kMostSamples &&
        (MayHaveLeapt(kept.back(), sample) || MayHaveLeapt(sample, *std::next(&sample)));
    const bool opens_grain =
        kept.empty() || kept.back().at.time_since_epoch() / grain != sample.at.time_since_epoch() / grain;
    if (is_latest || ((opens_grain || borders_leap) && now - sample.at <= kUsageHistory))
      kept.push_back(sample);
  }
  samples = std::move(kept);
}

}  // namespace idlease
