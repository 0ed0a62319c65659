#include "common/ids/kinds/range.h"

#include <limits>

#include "common/base/limits.h"

namespace idlease {
namespace {

Result<std::int64_t> ParseMax(std::string_view text) {
  if (text == "int32") return std::numeric_limits<std::int32_t>::max();
  if (text == "js-safe") return kJsSafeMax;
  if (text == "int64") return kInt64Max;
  Result<std::int64_t> max = ParseInteger(text, 0);
  if (!max) return Fail(ErrorCode::kInvalid, "{}, nor int32, js-safe or int64", max.error().message);
  return max;
}

}  // namespace

Result<CounterSettings> ParseCounter(const SettingFlags& flags, CounterSettings counter) {
  TRY(Override(flags, "start", counter.start, IntegerFrom(0)));
  TRY(Override(flags, "max", counter.max, ParseMax));
  TRY(Override(flags, "step", counter.step, IntegerFrom(1)));
  TRY(Override(flags, "offset", counter.offset, IntegerFrom(0)));
  if (counter.offset >= counter.step)
    return Fail(ErrorCode::kInvalid, "--offset {} is not below --step {}", counter.offset, counter.step);
  if (!counter.FirstAbove(-1)) {
    return Fail(ErrorCode::kInvalid, "no ID lies from --start {} to --max {}", counter.start, counter.max);
  }
  counter.block_size = counter.DefaultBlockSize(-1);
  TRY(Override(flags, "block_size", counter.block_size, IntegerFrom(1)));
  return counter;
}

Result<RangeSettings> RangeSettings::Parse(const SettingFlags& flags) {
  const CounterSettings counter = TRY(ParseCounter(flags, {.max = kJsSafeMax}));
  return RangeSettings{counter};
}

void RangeSettings::Show(SettingFlags& flags) const {
  flags["start"] = std::to_string(counter.start);
  flags["max"] = std::to_string(counter.max);
  flags["block_size"] = std::to_string(counter.block_size);
  flags["step"] = std::to_string(counter.step);
  flags["offset"] = std::to_string(counter.offset);
}

Failure RangeSettings::Exhausted(std::string_view name) const {
  return Fail(ErrorCode::kExhausted, "{0} has reached its maximum, {1}; see `idlease sequence set {0} --max`",
              name, counter.max);
}

Result<void> RangeSettings::Explain(std::int64_t value, Decoded& decoded) {
  if (decoded.value) return {};
  return Fail(ErrorCode::kRefused, "{} is a plain number, with no fields; `idlease whois` tells who held it",
              value);
}

}  // namespace idlease
