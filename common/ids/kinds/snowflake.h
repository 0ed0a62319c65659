#pragma once

#include <utility>
#include <vector>

#include "common/ids/kinds/kind.h"
#include "common/ids/layout.h"

namespace idlease {

// Each ID packs a time, a worker ID and a counter.
struct SnowflakeSettings {
  Layout layout;
  std::vector<std::pair<int, int>> excluded;  // Ranges of worker IDs, both ends included.

  bool operator==(const SnowflakeSettings&) const = default;

  static constexpr Kind kKind = Kind::kSnowflake;
  static constexpr bool kHasKey = false;
  static Result<SnowflakeSettings> Parse(const SettingFlags& flags);
  void Show(SettingFlags& flags) const;
  LeasedResource leased() const { return this; }
  static std::optional<Numerals> Spelling() { return std::nullopt; }
  Result<void> CheckCanIssue(WallTime now) const;
  Failure Exhausted(std::string_view name) const;
  static std::int64_t LeasedValue(std::int64_t number, const std::optional<std::string>&) { return number; }
  Result<void> Explain(std::int64_t value, Decoded& decoded) const;

  bool Excludes(int worker) const;
  // How many worker IDs each datacenter may use.
  int PoolSize() const;
};

}  // namespace idlease
