#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "common/core/layout.h"

namespace idlease {

BOOST_DEFINE_ENUM_CLASS(Kind, kRange, kSnowflake)

// The IDs of a range sequence are the numbers from `start` to `max` that leave `offset` when divided by
// `step`.
struct RangeSettings {
  std::int64_t start = 1;
  std::int64_t max = 0;
  std::int64_t block_size = 0;
  std::int64_t step = 1;
  std::int64_t offset = 0;

  bool operator==(const RangeSettings&) const = default;

  // The first ID above `bound`, and how many there are (at most 2^63-1). `bound` is -1 or more.
  std::optional<std::int64_t> FirstAbove(std::int64_t bound) const;
  std::int64_t CountAbove(std::int64_t bound) const;
  std::int64_t DefaultBlockSize(std::int64_t bound) const;
};

struct SnowflakeSettings {
  Layout layout;
  std::vector<std::pair<int, int>> excluded;  // Ranges of worker IDs, both ends included.

  bool operator==(const SnowflakeSettings&) const = default;

  bool Excludes(int worker) const;
  // How many worker IDs each datacenter may use.
  int PoolSize() const;
};

struct Settings {
  Duration reserve{};
  std::variant<RangeSettings, SnowflakeSettings> shape;

  bool operator==(const Settings&) const = default;

  Kind kind() const { return static_cast<Kind>(shape.index()); }
  // Null for the other kind.
  const RangeSettings* range() const { return std::get_if<RangeSettings>(&shape); }
  const SnowflakeSettings* snowflake() const { return std::get_if<SnowflakeSettings>(&shape); }
};

// Settings as users type them: the flags of `sequence create` in snake_case, and their text.
using SettingFlags = std::map<std::string, std::string, std::less<>>;

struct SettingFlag {
  std::string_view name;
  std::string_view placeholder;
  std::optional<Kind> kind;  // Empty if it applies to every kind.
  std::string_view help;
};
std::span<const SettingFlag> AllSettingFlags();

// Validates the flags and fills in the defaults.
Result<Settings> ParseSettings(const SettingFlags& flags);
// The inverse, with every default spelled out.
SettingFlags ShowSettings(const Settings& settings);

// Refuses a change to any setting that decides which numbers are IDs.
Result<Settings> ChangeSettings(const Settings& settings, const SettingFlags& changes);

// "--block-size" for "block_size".
std::string FlagName(std::string_view setting);

}  // namespace idlease
