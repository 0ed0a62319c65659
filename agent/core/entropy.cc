#include "agent/core/entropy.h"

#include <algorithm>
#include <boost/endian/conversion.hpp>

namespace idlease {
namespace {

constexpr std::size_t kBlockBytes = sizeof(BlockCipher::Block);
constexpr std::size_t kFirstBlocks = 4;  // Enough for one ID of any kind.

BlockCipher NewCipher(const Entropy& entropy) {
  const auto key = RandomValue<std::array<char, 32>>(entropy);
  return BlockCipher({key.data(), key.size()});
}

}  // namespace

RandomStream::RandomStream(Entropy entropy) : entropy_(std::move(entropy)), cipher_(NewCipher(entropy_)) {}

__uint128_t RandomStream::Take(std::size_t bytes) {
  if (filled_ - used_ < sizeof(__uint128_t)) Refill();
  const auto* const next =
      reinterpret_cast<const unsigned char*>(blocks_.data()) + std::exchange(used_, used_ + bytes);
  return __uint128_t{boost::endian::load_little_u64(next + 8)} << 64 | boost::endian::load_little_u64(next);
}

// Each refill makes more than the last, so a single ID costs little and a batch calls the cipher seldom.
void RandomStream::Refill() {
  if (filled_ == 0) counter_ = RandomValue<BlockCipher::Block>(entropy_);
  const std::span blocks(blocks_.data(), std::clamp(4 * filled_ / kBlockBytes, kFirstBlocks, blocks_.size()));
  for (BlockCipher::Block& block : blocks) block = {counter_[0]++, counter_[1]};
  cipher_.Encrypt(blocks);
  filled_ = blocks.size_bytes();
  used_ = 0;
}

}  // namespace idlease
