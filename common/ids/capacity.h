// How full a sequence is, and when it runs out.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/ids/settings.h"

namespace idlease {

using Days = std::chrono::duration<double, std::chrono::days::period>;

BOOST_DEFINE_ENUM_CLASS(Level, kOk, kWarning, kCritical, kEmergency)
// kUnknown is too little history. kClock is a Snowflake sequence, which ends with its time bits.
BOOST_DEFINE_ENUM_CLASS(Model, kUnknown, kIdle, kSteady, kCompound, kClock)

// How fast IDs go.
struct Trend {
  Model model = Model::kUnknown;
  double per_day = 0;
  double growth = 0;  // The rate is multiplied by e^growth each day.

  // Empty if they last for ever, or it is unknown.
  std::optional<Days> TimeToUse(std::int64_t ids) const;
};

struct UsePoint {
  WallTime at;
  double used_ratio = 0;
};
BOOST_DESCRIBE_STRUCT(UsePoint, (), (at, used_ratio))

struct Capacity {
  std::string name;
  Kind kind = Kind::kRange;
  double used_ratio = 0;
  std::optional<std::int64_t> remaining;
  std::optional<std::int64_t> per_day;
  std::optional<WallTime> exhausts_at;  // Empty too if it is after the year 9999.
  std::optional<double> days_left;
  Level level = Level::kOk;
  Model model = Model::kUnknown;
  std::optional<double> doubling_days;
  std::optional<std::int64_t> wasted;  // Leased and lost, within the history.
  std::optional<int> workers;
  std::optional<int> free_workers;
  std::vector<UsePoint> history;  // Only when one sequence was asked for, as is the next.
  std::vector<UsePoint> forecast;
};
BOOST_DESCRIBE_STRUCT(Capacity, (),
                      (name, kind, used_ratio, remaining, per_day, exhausts_at, days_left, level, model,
                       doubling_days, wasted, workers, free_workers, history, forecast))

// `leased_through` and `trend` are ignored for a Snowflake sequence.
Capacity AssessCapacity(std::string name, const Settings& settings, std::int64_t leased_through,
                        const Trend& trend, WallTime now);
// The share used at even steps from now to the end.
std::vector<UsePoint> Project(const Capacity& capacity, const Trend& trend, WallTime now);

// "2031-04-09 (in 4.3 years)", or why there is no date.
std::string DescribeEnd(const Capacity& capacity);
// Rounded down, so that "100.0%" is the very end.
std::string FormatShare(double ratio);
// "45 minutes", "12 days", "4.3 years".
std::string FormatRoughly(Days span);

}  // namespace idlease
