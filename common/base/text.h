#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

namespace idlease {

inline constexpr std::int64_t kInt64Max = std::numeric_limits<std::int64_t>::max();

// Of two counts that are not negative.
inline std::int64_t SaturatingSum(std::int64_t a, std::int64_t b) { return a + std::min(b, kInt64Max - a); }

// Decimal digits with an optional minus sign, and nothing else.
std::optional<std::int64_t> ToInteger(std::string_view text);
Result<std::int64_t> ParseInteger(std::string_view text, std::int64_t least, std::int64_t most = kInt64Max);

// Anyone's bytes, made safe to show: in quotes, escaped, on one line and of bounded length.
std::string Quote(std::string_view text);

// Printable ASCII, with no space.
bool IsPrintableWord(std::string_view text);

std::string Lower(std::string_view text);
std::string Replace(std::string_view text, char from, char to);
std::string_view Trim(std::string_view text);
// Splits at each `separator` and trims the parts.
std::vector<std::string_view> Split(std::string_view text, char separator);
// Splits at any white space, and leaves no empty part.
std::vector<std::string_view> SplitWords(std::string_view text);
std::string Join(const std::vector<std::string>& parts, std::string_view separator);
// Ends a long list early, with "and N more".
std::vector<std::string> FirstFew(std::vector<std::string> items);
// "1 agent", "2 agents".
std::string Count(std::size_t number, std::string_view noun);

}  // namespace idlease
