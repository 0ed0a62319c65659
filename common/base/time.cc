#include "common/base/time.h"

#include <algorithm>
#include <array>
#include <ctime>

#include "common/base/text.h"

namespace idlease {
namespace {

struct Unit {
  std::string_view name;
  Duration length;
};
constexpr std::array kUnits{Unit{"d", 24h}, Unit{"h", 1h}, Unit{"m", 1min}, Unit{"s", 1s}, Unit{"ms", 1ms}};
constexpr std::string_view kDigits = "0123456789";

// Removes and returns the start of `text`, up to `end` or all of it.
std::string_view TakePrefix(std::string_view& text, std::size_t end) {
  const std::string_view prefix = text.substr(0, end);
  text.remove_prefix(prefix.size());
  return prefix;
}

std::optional<WallTime> ParseRfc3339(const std::string& text) {
  std::tm parts{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%d", &parts);
  if (rest == nullptr) return std::nullopt;
  const std::chrono::year_month_day date =
      std::chrono::year(parts.tm_year + 1900) / (parts.tm_mon + 1) / parts.tm_mday;
  if (!date.ok()) return std::nullopt;
  WallTime time = std::chrono::sys_days(date);
  const char* const end = text.c_str() + text.size();
  if (rest == end) return time;

  if (*rest != 'T' && *rest != 't' && *rest != ' ') return std::nullopt;
  rest = strptime(rest + 1, "%H:%M:%S", &parts);
  if (rest == nullptr) return std::nullopt;
  if (*rest == '.') {
    for (Duration place = 100ms; kDigits.contains(*++rest); place /= 10) {
      time += place * (*rest - '0');
    }
  }
  if (strptime(rest, "%z", &parts) != end) return std::nullopt;
  return time + parts.tm_hour * 1h + parts.tm_min * 1min + (parts.tm_sec - parts.tm_gmtoff) * 1s;
}

}  // namespace

std::string FormatTime(WallTime time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     clock.subseconds().count());
}

Result<WallTime> ParseTime(std::string_view text) {
  const std::optional<std::int64_t> millis = ToInteger(text);
  constexpr std::int64_t kLeastMillis =
      100'000'000'000;  // A smaller number, other than 0, is probably a year, a date or seconds.
  if (millis > 0 && millis < kLeastMillis) {
    return Fail(ErrorCode::kInvalid, "{} as Unix milliseconds is {}; write a date such as 2024-05-01",
                *millis, FormatTime(FromUnixMillis(*millis)));
  }
  const std::optional<WallTime> time = millis ? FromUnixMillis(*millis) : ParseRfc3339(std::string(text));
  if (time && *time >= WallTime() && *time <= kEndOfTime) return *time;
  return Fail(ErrorCode::kInvalid,
              "{} is not a time from 1970 on; write it as 2024-05-01T12:00:00Z, 2024-05-01 or Unix "
              "milliseconds",
              Quote(text));
}

std::string FormatDuration(Duration duration) {
  std::string text;
  for (const Unit& unit : kUnits) {
    if (duration >= unit.length) text += fmt::format("{}{}", duration / unit.length, unit.name);
    duration %= unit.length;
  }
  return text.empty() ? "0s" : text;
}

Result<Duration> ParseDuration(std::string_view text) {
  Duration total{};
  std::string_view rest = text;
  do {
    const auto count = ToInteger(TakePrefix(rest, rest.find_first_not_of(kDigits)));
    const auto* unit = std::ranges::find(kUnits, TakePrefix(rest, rest.find_first_of(kDigits)), &Unit::name);
    if (!count || unit == kUnits.end() || *count > (kEndOfTime.time_since_epoch() - total) / unit->length) {
      return Fail(ErrorCode::kInvalid, "{} is not a duration; write it as 500ms, 30s, 5m, 1h30m or 2d",
                  Quote(text));
    }
    total += *count * unit->length;
  } while (!rest.empty());
  return total;
}

std::string FormatOffset(Duration offset) {
  return fmt::format("{:.1f} s {}", std::chrono::duration<double>(std::chrono::abs(offset)).count(),
                     offset < 0ms ? "behind" : "ahead of");
}

}  // namespace idlease
