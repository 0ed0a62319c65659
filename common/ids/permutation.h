#pragma once

#include <cstdint>
#include <span>

#include "common/base/crypto.h"

namespace idlease {

inline constexpr std::string_view kPermutationName = "feistel-aes-1";

// A keyed shuffle of the numbers below `size`: Black and Rogaway's generalised Feistel network. Issued codes
// depend on every detail, so a change needs a new name. docs/codes.md specifies it.
class Permutation {
 public:
  Permutation(std::string_view key, std::int64_t size);

  // In place. Many at once are far cheaper than one at a time.
  void Apply(std::span<std::int64_t> values);
  std::int64_t Invert(std::int64_t value);

 private:
  enum class Direction { kForward, kBackward };

  void Walk(std::span<std::int64_t> values, Direction direction);
  void RunRounds(std::span<std::int64_t> values, Direction direction);

  BlockCipher cipher_;
  std::int64_t size_;
  // A number is a column and a row of a grid that just covers `size_`.
  std::uint64_t columns_;
  std::uint64_t rows_;
};

}  // namespace idlease
