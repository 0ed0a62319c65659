#pragma once

#include <string_view>

#include "common/base/result.h"

namespace idlease {

// A sequence's name stands in store paths and URLs, so it keeps to a few characters.
Result<void> CheckSequenceName(std::string_view name);
// Patterns are sequence names with * and ?, separated by commas.
Result<void> CheckPatterns(std::string_view patterns);
bool MatchesAny(std::string_view patterns, std::string_view name);
// A label, such as an agent's name, is any short printable UTF-8.
Result<void> CheckLabel(std::string_view label);

}  // namespace idlease
