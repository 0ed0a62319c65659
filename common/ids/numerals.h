#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "common/base/result.h"

namespace idlease {

// In ASCII order, so that texts of one width sort as their numbers do.
inline constexpr std::string_view kBase62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
inline constexpr std::string_view kBase64Url =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

// The upper half of the product. It scales a random `a` into [0, b) without dividing.
inline std::uint64_t MultiplyHigh(std::uint64_t a, std::uint64_t b) {
  return static_cast<std::uint64_t>(__uint128_t{a} * b >> 64);
}

// Takes an alphabet's name or its characters, and returns its characters.
Result<std::string> ParseAlphabet(std::string_view text);
// Its name if it has one, or else its characters.
std::string_view FormatAlphabet(std::string_view alphabet);

// How many characters `value` takes.
std::size_t WidthOf(std::int64_t value, std::string_view alphabet);
// How many texts of this width there are. Empty from 2^63 up.
std::optional<std::int64_t> CountTexts(std::string_view alphabet, std::size_t width);

// Numbers as text of a fixed width.
class Numerals {
 public:
  Numerals(std::string_view alphabet, std::size_t width);

  std::size_t width() const { return width_; }

  // Each value must fit the width. Returns the end of the texts.
  char* Write(std::span<const std::int64_t> values, char* out) const;
  std::string Text(std::int64_t value) const;

  // Letter case is ignored unless the alphabet has both cases of a letter.
  std::optional<std::int64_t> TryRead(std::string_view text) const;
  Result<std::int64_t> Read(std::string_view text) const;

 private:
  std::string alphabet_;
  std::size_t width_;
  std::array<std::int8_t, 256> values_;  // Negative for a character outside the alphabet.
  // The last characters, as many as count below 2^63, are written without dividing.
  std::size_t tail_width_;
  std::int64_t tail_space_;
  __uint128_t reciprocal_;
};

}  // namespace idlease
