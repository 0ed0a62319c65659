#include "common/ids/kinds/snowflake.h"

#include <algorithm>

#include "common/base/limits.h"

namespace idlease {
namespace {

Result<std::vector<std::pair<int, int>>> ParseWorkerList(std::string_view text, int workers) {
  std::vector<std::pair<int, int>> ranges;
  if (text.empty()) return ranges;
  for (const std::string_view part : Split(text, ',')) {
    const std::vector<std::string_view> ends = Split(part, '-');
    if (ends.size() > 2)
      return Fail(ErrorCode::kInvalid, "{} is not a number or a range like 0-63", Quote(part));
    const std::int64_t first = TRY(ParseInteger(ends.front(), 0, workers - 1));
    ranges.emplace_back(first, TRY(ParseInteger(ends.back(), first, workers - 1)));
  }
  if (ranges.size() > kMaxExcludedRanges) {
    return Fail(ErrorCode::kInvalid, "the limit is {} ranges, and there are {}", kMaxExcludedRanges,
                ranges.size());
  }
  std::ranges::sort(ranges);
  return ranges;
}

}  // namespace

Result<SnowflakeSettings> SnowflakeSettings::Parse(const SettingFlags& flags) {
  SnowflakeSettings snowflake{.layout = *FindLayout("default")};
  Layout& layout = snowflake.layout;
  TRY(Override(flags, "layout", layout, FindLayout));
  TRY(Override(flags, "epoch", layout.epoch, ParseTime));
  TRY(Override(flags, "bits", layout.bits, ParseBits));
  TRY(Override(flags, "tick", layout.tick, DurationFrom(1ms, kMaxTick)));
  TRY(Override(flags, "exclude_workers", snowflake.excluded,
               [&](std::string_view text) { return ParseWorkerList(text, layout.Workers()); }));
  if (snowflake.PoolSize() == 0) return Fail(ErrorCode::kInvalid, "--exclude-workers leaves no worker ID");
  return snowflake;
}

void SnowflakeSettings::Show(SettingFlags& flags) const {
  std::vector<std::string> ranges;
  ranges.reserve(excluded.size());
  for (const auto& [first, last] : excluded) {
    ranges.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  flags["layout"] = layout.name;
  flags["epoch"] = FormatTime(layout.epoch);
  flags["bits"] = FormatBits(layout.bits);
  flags["tick"] = FormatDuration(layout.tick);
  flags["exclude_workers"] = Join(ranges, ",");
}

Result<void> SnowflakeSettings::CheckCanIssue(WallTime now) const {
  if (layout.epoch > now) {
    return Fail(ErrorCode::kInvalid, "the epoch {} is in the future", FormatTime(layout.epoch));
  }
  if (layout.End() <= now) {
    return Fail(ErrorCode::kInvalid,
                "{} time bits of {} from {} ran out at {}; use more bits, a longer --tick or a later --epoch",
                layout.bits.time, FormatDuration(layout.tick), FormatTime(layout.epoch),
                FormatTime(layout.End()));
  }
  return {};
}

Failure SnowflakeSettings::Exhausted(std::string_view name) const {
  return Fail(ErrorCode::kExhausted, "the time bits of {} ended at {}; move to a new sequence", name,
              FormatTime(layout.End()));
}

Result<void> SnowflakeSettings::Explain(std::int64_t value, Decoded& decoded) const {
  const SnowflakeParts parts = TRY(layout.Decode(value));
  decoded.time = parts.time;
  decoded.datacenter = parts.datacenter;
  decoded.worker = parts.worker;
  decoded.counter = parts.counter;
  if (std::in_range<int>(parts.counter)) decoded.counter = static_cast<int>(parts.counter);
  return {};
}

bool SnowflakeSettings::Excludes(int worker) const {
  return std::ranges::any_of(
      excluded, [&](const auto& range) { return worker >= range.first && worker <= range.second; });
}

int SnowflakeSettings::PoolSize() const {
  int size = layout.Workers();
  int counted_through = -1;  // The ranges are sorted, but may overlap.
  for (const auto& [first, last] : excluded) {
    size -= std::max(0, last - std::max(first - 1, counted_through));
    counted_through = std::max(counted_through, last);
  }
  return size;
}

}  // namespace idlease
