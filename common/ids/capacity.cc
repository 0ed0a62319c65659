#include "common/ids/capacity.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "common/base/text.h"

namespace idlease {
namespace {

struct Threshold {
  Level level;
  double used_ratio;
  double days_left;
};
// conf/prometheus/alerts.yml has the same figures.
constexpr auto kThresholds = std::to_array<Threshold>(
    {{Level::kEmergency, 0.9, 30}, {Level::kCritical, 0.7, 90}, {Level::kWarning, 0.5, 365}});

constexpr int kProjectedPoints = 24;

std::optional<WallTime> After(WallTime time, Days span) {
  if (span > kEndOfTime - time) return std::nullopt;
  return time + std::chrono::floor<Duration>(span);
}

std::int64_t Round(double number) {
  return number < static_cast<double>(kInt64Max) ? std::llround(number) : kInt64Max;
}

}  // namespace

std::optional<Days> Trend::TimeToUse(std::int64_t ids) const {
  if (per_day <= 0) return std::nullopt;
  const double steady_days = static_cast<double>(ids) / per_day;
  return Days(growth > 0 ? std::log1p(steady_days * growth) / growth : steady_days);
}

Capacity AssessCapacity(std::string name, const Settings& settings, std::int64_t leased_through,
                        const Trend& trend, WallTime now) {
  Capacity capacity{.name = std::move(name), .kind = settings.kind(), .model = trend.model};
  settings.ByResource(
      [&](const CounterSettings& counter) {
        capacity.remaining = counter.CountAbove(leased_through);
        capacity.used_ratio = counter.UsedRatio(leased_through);
        if (trend.model != Model::kUnknown) capacity.per_day = Round(trend.per_day);
        if (trend.growth > 0) capacity.doubling_days = std::numbers::ln2 / trend.growth;
        if (const std::optional<Days> left = trend.TimeToUse(*capacity.remaining)) {
          capacity.exhausts_at =
              After(std::chrono::floor<std::chrono::minutes>(now), *left);  // So that allocators agree.
          capacity.days_left = left->count();
        }
        if (capacity.remaining == 0) capacity.days_left = 0;
      },
      [&](const SnowflakeSettings& snowflake) {
        const Layout& layout = snowflake.layout;
        capacity.model = Model::kClock;
        capacity.used_ratio = std::clamp(Days(now - layout.epoch) / (layout.End() - layout.epoch), 0.0, 1.0);
        capacity.exhausts_at = layout.End();
        capacity.days_left = std::max(0.0, Days(layout.End() - now).count());
        capacity.workers = snowflake.PoolSize();
      });
  const auto* reached = std::ranges::find_if(kThresholds, [&](const Threshold& threshold) {
    return capacity.used_ratio >= threshold.used_ratio ||
           (capacity.days_left && *capacity.days_left <= threshold.days_left);
  });
  if (reached != kThresholds.end()) capacity.level = reached->level;
  return capacity;
}

std::vector<UsePoint> Project(const Capacity& capacity, const Trend& trend, WallTime now) {
  std::vector<UsePoint> points;
  if (!capacity.exhausts_at || *capacity.exhausts_at <= now) return points;
  const Days left = *capacity.exhausts_at - now;
  for (int i = 0; i <= kProjectedPoints; ++i) {
    const Days span = left * i / kProjectedPoints;
    const double share =
        trend.growth > 0 ? std::expm1(trend.growth * span.count()) / std::expm1(trend.growth * left.count())
                         : span / left;
    points.push_back({After(now, span).value_or(kEndOfTime), std::lerp(capacity.used_ratio, 1.0, share)});
  }
  return points;
}

std::string DescribeEnd(const Capacity& capacity) {
  if (capacity.days_left == 0) return "now";
  if (!capacity.days_left)
    return capacity.model == Model::kIdle ? "never, while idle" : "unknown: too little history";
  const std::string left = "in " + FormatRoughly(Days(*capacity.days_left));
  return capacity.exhausts_at ? fmt::format("{} ({})", FormatTime(*capacity.exhausts_at).substr(0, 10), left)
                              : left;
}

std::string FormatShare(double ratio) { return fmt::format("{:.1f}%", std::floor(1000 * ratio) / 10); }

std::string FormatRoughly(Days span) {
  const double years = span / std::chrono::years(1);
  if (years >= 1e6) return "over a million years";
  if (years >= 2) return fmt::format("{:.{}f} years", years, years < 100 ? 1 : 0);
  if (span >= 48h) return fmt::format("{:.0f} days", span.count());
  if (span >= 2h) return fmt::format("{:.0f} hours", span / 1h);
  return span >= 2min ? fmt::format("{:.0f} minutes", span / 1min) : fmt::format("{:.0f} s", span / 1s);
}

}  // namespace idlease
