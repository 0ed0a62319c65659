#pragma once

#include <map>
#include <string>

#include "common/base/text.h"
#include "common/base/time.h"

namespace idlease {

// Settings as users type them: the flags of `sequence create` in snake_case, and their text.
using SettingFlags = std::map<std::string, std::string, std::less<>>;

// "--block-size" for "block_size".
inline std::string FlagName(std::string_view setting) { return "--" + Replace(setting, '_', '-'); }

// Replaces `setting` if its flag was given.
template <typename T>
Result<void> Override(const SettingFlags& flags, std::string_view name, T& setting, auto parse) {
  const auto flag = flags.find(name);
  if (flag != flags.end()) setting = TRY(Within(FlagName(name), parse(flag->second)));
  return {};
}

inline auto IntegerFrom(std::int64_t least, std::int64_t most = kInt64Max) {
  return [=](std::string_view text) { return ParseInteger(text, least, most); };
}

inline auto DurationFrom(Duration least, Duration most) {
  return [=](std::string_view text) -> Result<Duration> {
    const Duration duration = TRY(ParseDuration(text));
    if (duration >= least && duration <= most) return duration;
    return Fail(ErrorCode::kInvalid, "{} is not from {} to {}", text, FormatDuration(least),
                FormatDuration(most));
  };
}

}  // namespace idlease
