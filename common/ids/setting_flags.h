#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/ids/settings.h"

namespace idlease {

struct SettingFlag {
  std::string_view name;
  std::string_view placeholder;
  std::vector<Kind> kinds;  // Empty if it applies to every kind.
  std::string_view help;
  bool may_change = false;  // Only if it cannot make an issued ID come again.
  // The format that brought it. ShowSettings must leave a later setting out while it has its default.
  int format = 1;
};
std::span<const SettingFlag> AllSettingFlags();

// Validates the flags and fills in the defaults.
Result<Settings> ParseSettings(const SettingFlags& flags);
// The inverse, with every default spelled out.
SettingFlags ShowSettings(const Settings& settings);

// The same for people: what is empty is left out, and a blocklist is only counted.
SettingFlags Abridge(SettingFlags flags);

// The lowest format that can hold these settings.
int FormatOf(const Settings& settings);

Result<Settings> ChangeSettings(const Settings& settings, const SettingFlags& changes);

}  // namespace idlease
