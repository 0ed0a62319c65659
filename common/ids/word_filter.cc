#include "common/ids/word_filter.h"

#include <algorithm>
#include <set>

#include "common/base/limits.h"
#include "common/base/text.h"

namespace idlease {
namespace {

constexpr std::size_t kOpeningLength = 3;
constexpr unsigned kBitsPerCharacter = 5;

// The two cases of a letter have the same low five bits.
std::size_t LowBits(char character) {
  return static_cast<unsigned char>(character) % (1U << kBitsPerCharacter);
}

}  // namespace

Result<std::string> ParseBlocklist(std::string_view text) {
  std::set<std::string> words;
  for (const std::string_view word : SplitWords(text)) {
    if (!IsPrintableWord(word))
      return Fail(ErrorCode::kInvalid, "{} is not printable ASCII, so no code can contain it", Quote(word));
    words.insert(Lower(word));
  }
  std::string list = Join({words.begin(), words.end()}, " ");
  if (list.size() <= kMaxBlocklistBytes) return list;
  return Fail(ErrorCode::kInvalid, "the words take {} bytes, and the limit is {}", list.size(),
              kMaxBlocklistBytes);
}

WordFilter::WordFilter(std::string_view blocklist) {
  std::vector<std::string_view> all = SplitWords(kBuiltInWords);
  std::ranges::copy(SplitWords(blocklist), std::back_inserter(all));
  std::ranges::sort(all);
  for (const std::string_view word : all) {
    if (!words_.empty() && word.starts_with(words_.back())) continue;
    words_.emplace_back(word);
    // A short word opens with any characters after its own.
    std::size_t opening = 0;
    std::size_t completions = 1;
    for (std::size_t i = 0; i < kOpeningLength; ++i) {
      opening = opening << kBitsPerCharacter | (i < word.size() ? LowBits(word[i]) : 0);
      if (i >= word.size()) completions <<= kBitsPerCharacter;
    }
    const auto fourth = static_cast<std::uint8_t>(
        word.size() > kOpeningLength ? 1U << LowBits(word[kOpeningLength]) % 8 : 0xff);
    while (completions-- > 0) openings_[opening + completions] |= fourth;
  }
}

bool WordFilter::Blocks(std::string_view code) const {
  std::size_t opening = 0;
  for (std::size_t at = code.size(); at-- > 0;) {
    const std::size_t fourth = opening % 8;
    opening = LowBits(code[at]) << (kOpeningLength - 1) * kBitsPerCharacter | opening >> kBitsPerCharacter;
    if ((openings_[opening] >> fourth & 1) != 0 && StartsWithWord(code.substr(at))) [[unlikely]]
      return true;
  }
  return false;
}

bool WordFilter::StartsWithWord(std::string_view text) const {
  const std::string lower = Lower(text);
  const auto after = std::ranges::upper_bound(words_, lower);
  return after != words_.begin() && lower.starts_with(*std::prev(after));
}

}  // namespace idlease
