#include "common/ids/taken_filter.h"

#include "common/base/text.h"
#include "common/ids/numerals.h"

namespace idlease {
namespace {

constexpr std::string_view kFormat = "idlease-taken ";
constexpr std::string_view kFormatVersion = "1";
constexpr std::size_t kHeaderBytes = 16;  // The two above, and a line feed.

// A code sets one bit in each 8-byte lane of one block.
constexpr std::size_t kLanes = 8;
constexpr std::size_t kBlockBytes = 8 * kLanes;
constexpr std::size_t kBytesPerCode = 2;

// The output function of SplitMix64.
std::uint64_t Mix(std::uint64_t bits) {
  bits += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

std::size_t BlockAt(std::uint64_t hash, std::size_t file_bytes) {
  return kHeaderBytes + MultiplyHigh(hash, file_bytes / kBlockBytes) * kBlockBytes;
}

}  // namespace

TakenFilter::TakenFilter(std::int64_t codes) : bytes_(fmt::format("{}{}\n", kFormat, kFormatVersion)) {
  const std::size_t blocks = static_cast<std::size_t>(codes) * kBytesPerCode / kBlockBytes + 1;
  bytes_.resize(kHeaderBytes + blocks * kBlockBytes);
}

Result<TakenFilter> TakenFilter::FromBytes(std::string bytes) {
  const std::string_view header = std::string_view(bytes).substr(0, bytes.find('\n'));
  if (!header.starts_with(kFormat)) return Fail(ErrorCode::kDamaged, "it is not a filter of taken codes");
  if (const std::string_view version = header.substr(kFormat.size()); version != kFormatVersion) {
    return Fail(ErrorCode::kDamaged,
                "it has format version {}, and this release reads version {}; upgrade it", Quote(version),
                kFormatVersion);
  }
  if (bytes.size() <= kHeaderBytes || (bytes.size() - kHeaderBytes) % kBlockBytes != 0)
    return Fail(ErrorCode::kDamaged, "it is cut short");
  TakenFilter filter;
  filter.bytes_ = std::move(bytes);
  return filter;
}

template <typename Visit>
bool TakenFilter::ForEachBit(std::int64_t code, Visit visit) const {
  const std::uint64_t hash = Mix(static_cast<std::uint64_t>(code));
  const std::size_t block = BlockAt(hash, bytes_.size());
  std::uint64_t bits = Mix(hash);
  for (std::size_t lane = 0; lane < kLanes; ++lane, bits >>= 6) {
    if (!visit(block + 8 * lane + bits % 64 / 8, static_cast<char>(1 << bits % 8))) return false;
  }
  return true;
}

void TakenFilter::Add(std::int64_t code) {
  ForEachBit(code, [this](std::size_t offset, char mask) {
    bytes_[offset] |= mask;
    return true;
  });
}

bool TakenFilter::MayContain(std::int64_t code) const {
  return ForEachBit(code, [this](std::size_t offset, char mask) { return (bytes_[offset] & mask) != 0; });
}

void TakenFilter::Expect(std::int64_t code) const {
  const char* const block = &bytes_[BlockAt(Mix(static_cast<std::uint64_t>(code)), bytes_.size())];
  __builtin_prefetch(block);
  __builtin_prefetch(block + kBlockBytes - 1);
}

}  // namespace idlease
