#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "common/base/result.h"

namespace idlease {

// Takes words separated by white space. Returns them in lower case, sorted, once each, separated by spaces.
Result<std::string> ParseBlocklist(std::string_view text);

// Finds listed words inside codes, in any letter case.
class WordFilter {
 public:
  // The built-in words, and those of a parsed blocklist.
  explicit WordFilter(std::string_view blocklist);

  bool Blocks(std::string_view code) const;

 private:
  bool StartsWithWord(std::string_view text) const;

  std::vector<std::string> words_;  // Sorted, and none starts with another.
  // Rules out nearly every place in a code at one look. Five bits from each of three characters pick a byte,
  // and three bits from the fourth pick a bit of it.
  std::array<std::uint8_t, 1 << 15> openings_{};
};

// Rude words and the names of common routes, in lower case, separated by spaces.
extern const std::string_view kBuiltInWords;

}  // namespace idlease
