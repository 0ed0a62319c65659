#include "common/ids/numerals.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "common/base/text.h"

namespace idlease {
namespace {

struct Named {
  std::string_view name;
  std::string_view alphabet;
};

constexpr auto kAlphabets = std::to_array<Named>({
    {"base62", kBase62},
    {"base58", "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"},
    {"base36", "0123456789abcdefghijklmnopqrstuvwxyz"},
    {"base64url", kBase64Url},
    {"digits", "0123456789"},
});

bool AreDistinct(std::string_view characters) {
  return std::set(characters.begin(), characters.end()).size() == characters.size();
}

// Such as "hex", "decimal" or "a-z", which would pass for characters.
bool LooksLikeAName(std::string_view lower) {
  constexpr std::size_t kLongestName = 12;
  return lower.size() <= kLongestName && !std::ranges::is_sorted(lower) &&
         std::ranges::all_of(lower, [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; });
}

std::size_t LongestCountable(std::string_view alphabet, std::size_t width) {
  while (!CountTexts(alphabet, width)) --width;
  return width;
}

}  // namespace

Result<std::string> ParseAlphabet(std::string_view text) {
  const std::string name = Lower(text);
  const auto* named = std::ranges::find(kAlphabets, name, &Named::name);
  if (named != kAlphabets.end()) return std::string(named->alphabet);
  if (text.size() >= 2 && IsPrintableWord(text) && AreDistinct(text) && !LooksLikeAName(name))
    return std::string(text);
  return Fail(
      ErrorCode::kInvalid,
      "{} is not base62, base58, base36, base64url or digits, nor two or more distinct printable ASCII "
      "characters with no space. Spell out a range, and sort any characters that could be a name",
      Quote(text));
}

std::string_view FormatAlphabet(std::string_view alphabet) {
  const auto* named = std::ranges::find(kAlphabets, alphabet, &Named::alphabet);
  return named == kAlphabets.end() ? alphabet : named->name;
}

std::size_t WidthOf(std::int64_t value, std::string_view alphabet) {
  std::size_t width = 1;
  while ((value /= std::ssize(alphabet)) > 0) ++width;
  return width;
}

std::optional<std::int64_t> CountTexts(std::string_view alphabet, std::size_t width) {
  std::int64_t count = 1;
  while (width-- > 0) {
    if (__builtin_mul_overflow(count, std::ssize(alphabet), &count)) return std::nullopt;
  }
  return count;
}

Numerals::Numerals(std::string_view alphabet, std::size_t width)
    : alphabet_(alphabet),
      width_(width),
      tail_width_(LongestCountable(alphabet, width)),
      tail_space_(*CountTexts(alphabet, tail_width_)),
      reciprocal_(~__uint128_t{0} / static_cast<std::uint64_t>(tail_space_) + 1) {
  values_.fill(-1);
  const bool ignores_case = AreDistinct(Lower(alphabet));
  for (std::int8_t value = 0; const char digit : alphabet) {
    const auto byte = static_cast<unsigned char>(digit);
    if (ignores_case && std::isalpha(byte) != 0) values_[byte ^ 0x20U] = value;
    values_[byte] = value++;
  }
}

char* Numerals::Write(std::span<const std::int64_t> values, char* out) const {
  // Copies, since a store of a character could change any member as far as the compiler knows.
  const std::string_view digits = alphabet_;
  const std::size_t lead_width = width_ - tail_width_;
  const std::size_t tail_width = tail_width_;
  const __uint128_t reciprocal = reciprocal_;
  for (std::int64_t value : values) {
    if (lead_width > 0) {
      out = std::fill_n(out, lead_width - 1, digits[0]);
      *out++ = digits[static_cast<std::size_t>(value / tail_space_)];
      value %= tail_space_;
    }
    // value / tail_space_ as a binary fraction, rounded up by less than 1 / tail_space_. Each multiplication
    // by the radix then moves one exact digit in front of the point.
    auto fraction = static_cast<std::uint64_t>(static_cast<std::uint64_t>(value) * reciprocal >> 64) + 1;
    for (const char* const end = out + tail_width; out != end; fraction *= digits.size())
      *out++ = digits[MultiplyHigh(fraction, digits.size())];
  }
  return out;
}

std::string Numerals::Text(std::int64_t value) const {
  std::string text(width_, '\0');
  Write({&value, 1}, text.data());
  return text;
}

std::optional<std::int64_t> Numerals::TryRead(std::string_view text) const {
  if (text.size() != width_) return std::nullopt;
  std::int64_t value = 0;
  for (const char character : text) {
    const std::int8_t digit = values_[static_cast<unsigned char>(character)];
    if (digit < 0 || __builtin_mul_overflow(value, std::ssize(alphabet_), &value) ||
        __builtin_add_overflow(value, digit, &value)) {
      return std::nullopt;
    }
  }
  return value;
}

Result<std::int64_t> Numerals::Read(std::string_view text) const {
  if (const std::optional<std::int64_t> value = TryRead(text)) return *value;
  return Fail(ErrorCode::kInvalid, "{} is not {} of the alphabet {}{}", Quote(text),
              Count(width_, "character"), FormatAlphabet(alphabet_),
              width_ > tail_width_ ? " that stand for a number below 2^63" : "");
}

}  // namespace idlease
