#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "common/base/result.h"

namespace idlease {

using namespace std::chrono_literals;

using Duration = std::chrono::milliseconds;

// The time of day. It can step either way, and hosts disagree about it.
using WallTime = std::chrono::sys_time<Duration>;

// Time since this host started, suspension included. It never steps, and means nothing elsewhere.
struct BootClock;
using BootTime = std::chrono::time_point<BootClock, std::chrono::microseconds>;

inline constexpr BootTime kNever = BootTime::max();
// The last instant that RFC 3339 can write.
inline constexpr WallTime kEndOfTime{253'402'300'799'999ms};

// Both clocks, read together.
struct Now {
  BootTime boot;
  WallTime wall;
};

constexpr std::int64_t UnixMillis(WallTime time) { return time.time_since_epoch().count(); }
constexpr WallTime FromUnixMillis(std::int64_t millis) { return WallTime(Duration(millis)); }

// "2020-01-01T00:00:00.000Z".
std::string FormatTime(WallTime time);
// Takes RFC 3339, a date alone (midnight UTC) or Unix milliseconds, from 1970 to kEndOfTime.
Result<WallTime> ParseTime(std::string_view text);

// "1h30m", "250ms". `duration` must not be negative.
std::string FormatDuration(Duration duration);
Result<Duration> ParseDuration(std::string_view text);

// "12.4 s behind" or "0.3 s ahead of".
std::string FormatOffset(Duration offset);

}  // namespace idlease
