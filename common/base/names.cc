#include "common/base/names.h"

#include <fnmatch.h>

#include <algorithm>
#include <cctype>

#include "common/base/limits.h"
#include "common/base/text.h"

namespace idlease {

Result<void> CheckSequenceName(std::string_view name) {
  const auto is_alphanumeric = [](unsigned char c) { return std::isalnum(c) != 0; };
  const auto is_allowed = [&](char c) {
    return is_alphanumeric(static_cast<unsigned char>(c)) || c == '_' || c == '-' || c == '.' || c == ':';
  };
  if (!name.empty() && name.size() <= kMaxNameBytes && is_alphanumeric(static_cast<unsigned char>(name[0])) &&
      std::ranges::all_of(name, is_allowed)) {
    return {};
  }
  return Fail(
      ErrorCode::kInvalid,
      "{} is not a sequence name: use up to {} letters, digits and _ - . : and start with a letter or "
      "digit",
      Quote(name), kMaxNameBytes);
}

Result<void> CheckPatterns(std::string_view patterns) {
  const auto is_pattern = [](std::string_view pattern) {
    return static_cast<bool>(CheckSequenceName(Replace(Replace(pattern, '*', 'x'), '?', 'x')));
  };
  if (patterns.size() <= kMaxPatternsBytes && std::ranges::all_of(Split(patterns, ','), is_pattern))
    return {};
  return Fail(ErrorCode::kInvalid,
              "{} is not a list of sequence names, which may have * and ?, in {} bytes at most",
              Quote(patterns), kMaxPatternsBytes);
}

bool MatchesAny(std::string_view patterns, std::string_view name) {
  return std::ranges::any_of(Split(patterns, ','), [name = std::string(name)](std::string_view pattern) {
    return fnmatch(std::string(pattern).c_str(), name.c_str(), 0) == 0;
  });
}

Result<void> CheckLabel(std::string_view label) {
  // Quoting escapes what cannot be printed, and these two characters besides.
  const std::string plain = Replace(Replace(label, '"', '_'), '\\', '_');
  if (!label.empty() && label.size() <= kMaxLabelBytes && Quote(plain).size() == plain.size() + 2) return {};
  return Fail(ErrorCode::kInvalid, "{} is not 1 to {} bytes of printable UTF-8", Quote(label),
              kMaxLabelBytes);
}

}  // namespace idlease
