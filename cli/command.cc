#include "cli/command.h"

#include <algorithm>

namespace idlease {

Flags FlagsForSettings(const std::vector<std::string_view>& names) {
  Flags flags;
  for (const SettingFlag& setting : AllSettingFlags()) {
    if (!names.empty() && !std::ranges::contains(names, setting.name)) continue;
    flags.push_back({Replace(setting.name, '_', '-'), setting.placeholder, setting.help});
  }
  return flags;
}

SettingFlags GivenSettings(const Options& options) {
  SettingFlags given;
  for (const SettingFlag& setting : AllSettingFlags()) {
    if (const auto text = options.Find(Replace(setting.name, '_', '-'))) given.emplace(setting.name, *text);
  }
  return given;
}

}  // namespace idlease
