#pragma once

#include "common/ids/kinds/kind.h"

namespace idlease {

// Each ID is a value of the counter.
struct RangeSettings {
  CounterSettings counter;

  bool operator==(const RangeSettings&) const = default;

  static constexpr Kind kKind = Kind::kRange;
  static constexpr bool kHasKey = false;
  static Result<RangeSettings> Parse(const SettingFlags& flags);
  void Show(SettingFlags& flags) const;
  LeasedResource leased() const { return &counter; }
  static std::optional<Numerals> Spelling() { return std::nullopt; }
  static Result<void> CheckCanIssue(WallTime) { return {}; }
  Failure Exhausted(std::string_view name) const;
  static std::int64_t LeasedValue(std::int64_t number, const std::optional<std::string>&) { return number; }
  static Result<void> Explain(std::int64_t value, Decoded& decoded);
};

// Applies the flags that describe a counter to the defaults in `counter`.
Result<CounterSettings> ParseCounter(const SettingFlags& flags, CounterSettings counter);

}  // namespace idlease
