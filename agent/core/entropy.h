#pragma once

#include <array>
#include <functional>
#include <span>

#include "common/base/crypto.h"
#include "common/base/limits.h"

namespace idlease {

// Fills its argument with bytes that nobody can guess, and that no clone of this machine gets too.
using Entropy = std::function<void(std::span<char>)>;

// Stretches a little entropy into many random bytes, with AES in counter mode.
class RandomStream {
 public:
  explicit RandomStream(Entropy entropy);

  // Nothing that follows can be told from what is in memory now, so a clone goes its own way from here.
  void Reseed() { used_ = filled_ = 0; }
  // Only the lowest `bytes` are fresh.
  __uint128_t Take(std::size_t bytes);

 private:
  void Refill();

  Entropy entropy_;
  BlockCipher cipher_;
  BlockCipher::Block counter_{};
  std::array<BlockCipher::Block, kKiB> blocks_{};
  std::size_t filled_ = 0;  // In bytes, as is the next.
  std::size_t used_ = 0;
};

template <typename T>
T RandomValue(const Entropy& entropy) {
  T value{};
  entropy({reinterpret_cast<char*>(&value), sizeof(value)});
  return value;
}

}  // namespace idlease
