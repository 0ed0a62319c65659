#include "common/ids/built_in.h"

#include <algorithm>
#include <array>
#include <boost/multiprecision/cpp_int.hpp>

#include "common/base/text.h"
#include "common/ids/numerals.h"

namespace idlease {
namespace {

using Wide = __uint128_t;
using Tick = std::optional<std::uint64_t>;

constexpr std::string_view kHex = "0123456789abcdef";
constexpr std::string_view kCrockford = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
constexpr int kCounterBits = 42;  // The most that RFC 9562 allows.

constexpr std::uint64_t Ones(int bits) { return (std::uint64_t{1} << bits) - 1; }
constexpr Wide Low(Wide value, int bits) { return value & ((Wide{1} << bits) - 1); }

// Writes the lowest `Count` digits of `value`, in an alphabet of 2^BitsEach characters.
template <int Count, int BitsEach>
char* PutDigits(Wide value, std::string_view alphabet, char* out) {
  const auto bits = static_cast<std::uint64_t>(value);
#pragma GCC unroll 16
  for (int i = Count - 1; i >= 0; --i) *out++ = alphabet[bits >> i * BitsEach & Ones(BitsEach)];
  return out;
}

// The number in the first `count` characters, if all of `text` is in the alphabet.
Tick ReadLeading(std::string_view text, std::size_t count, std::string_view alphabet) {
  const Numerals one(alphabet, 1);
  if (!std::ranges::all_of(text, [&](const char& c) { return one.TryRead({&c, 1}).has_value(); })) return {};
  return Numerals(alphabet, std::max<std::size_t>(count, 1)).TryRead(text.substr(0, count)).value_or(0);
}

// `first`, `second` and `third` have 48, 12 and 62 bits.
void PutUuid(Wide first, unsigned version, Wide second, Wide third, char* out) {
  constexpr unsigned kVariant = 0b10 << 14;
  *(out = PutDigits<8, 4>(first >> 16, kHex, out)) = '-';
  *(out = PutDigits<4, 4>(first, kHex, out + 1)) = '-';
  *(out = PutDigits<4, 4>(version << 12 | Low(second, 12), kHex, out + 1)) = '-';
  *(out = PutDigits<4, 4>(kVariant | Low(third >> 48, 14), kHex, out + 1)) = '-';
  PutDigits<12, 4>(third, kHex, out + 1);
}

template <char Version>
Tick ReadUuid(std::string_view text) {
  std::string digits = Lower(text);
  if (text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' || text[14] != Version ||
      std::string_view("89ab").find(digits[19]) == std::string_view::npos || std::erase(digits, '-') != 4) {
    return {};
  }
  return ReadLeading(digits, Version == '7' ? 12 : 0, kHex);
}

void WriteUuid4(const Ingredients& id, char* out) {
  PutUuid(id.random >> 74, 4, id.random >> 62, id.random, out);
}

void WriteUuid7(const Ingredients& id, char* out) {
  PutUuid(id.tick, 7, id.counter >> 30, Wide{id.counter} << 32 | Low(id.random, 32), out);
}

void WriteUlid(const Ingredients& id, char* out) {
  const Wide rest = Wide{id.counter} << 38 | Low(id.random, 38);
  out = PutDigits<10, 5>(id.tick, kCrockford, out);
  PutDigits<8, 5>(rest, kCrockford, PutDigits<8, 5>(rest >> 40, kCrockford, out));
}

Tick ReadUlid(std::string_view text) { return text[0] <= '7' ? ReadLeading(text, 10, kCrockford) : Tick(); }

// 160 bits in base 62, by long division, five digits at a time.
void WriteKsuid(const Ingredients& id, char* out) {
  constexpr std::uint64_t kFiveDigits = 62ULL * 62 * 62 * 62 * 62;
  const Wide payload = Wide{id.counter} << 86 | Low(id.random, 86);
  std::array<std::uint32_t, 5> limbs{static_cast<std::uint32_t>(id.tick)};
  for (std::size_t i = 1; i < limbs.size(); ++i)
    limbs[i] = static_cast<std::uint32_t>(payload >> (128 - 32 * i));
  for (char* digit = out + 27; digit != out;) {
    std::uint64_t remainder = 0;
    for (std::uint32_t& limb : limbs) {
      remainder = remainder << 32 | limb;
      limb = static_cast<std::uint32_t>(remainder / kFiveDigits);
      remainder %= kFiveDigits;
    }
    for (int i = 0; i < 5 && digit != out; ++i, remainder /= 62) *--digit = kBase62[remainder % 62];
  }
}

Tick ReadKsuid(std::string_view text) {
  if (!ReadLeading(text, 0, kBase62)) return {};
  boost::multiprecision::uint256_t value;
  for (const char digit : text) value = value * 62 + kBase62.find(digit);
  const auto tick = static_cast<std::uint64_t>(value >> 128);
  return tick <= Ones(32) ? tick : Tick();
}

void WriteNanoid(const Ingredients& id, char* out) {
  for (int shift = 0; shift < 126; shift += 42) out = PutDigits<7, 6>(id.random >> shift, kBase64Url, out);
}

Tick ReadNanoid(std::string_view text) { return ReadLeading(text, 0, kBase64Url); }

// The five random bytes and the three of the counter are one number here, so a full counter carries into the
// random bytes, and neither wraps nor moves the time.
void WriteObjectId(const Ingredients& id, char* out) {
  PutDigits<16, 4>(id.counter, kHex, PutDigits<8, 4>(id.tick, kHex, out));
}

Tick ReadObjectId(std::string_view text) { return ReadLeading(text, 8, kHex); }

constexpr BuiltInKind::Clock kMilliseconds{WallTime(), 1ms, Ones(kCounterBits), Ones(kCounterBits - 1)};
constexpr BuiltInKind::Clock kKsuidClock{WallTime(1'400'000'000s), 1s, Ones(kCounterBits),
                                         Ones(kCounterBits - 1)};
constexpr BuiltInKind::Clock kObjectIdClock{WallTime(), 1s, ~std::uint64_t{0}, 0x7fffffffff'7fffff};

constexpr auto kKinds = std::to_array<BuiltInKind>({
    {"uuid4", 36, 16, {}, WriteUuid4, ReadUuid<'4'>},
    {"uuid7", 36, 4, kMilliseconds, WriteUuid7, ReadUuid<'7'>},
    {"ulid", 26, 5, kMilliseconds, WriteUlid, ReadUlid},
    {"ksuid", 27, 11, kKsuidClock, WriteKsuid, ReadKsuid},
    {"nanoid", 21, 16, {}, WriteNanoid, ReadNanoid},
    {"objectid", 24, 0, kObjectIdClock, WriteObjectId, ReadObjectId},
});

}  // namespace

Result<std::optional<WallTime>> BuiltInKind::TimeOf(std::string_view text) const {
  const Tick tick = text.size() == width ? read(text) : Tick();
  if (!tick)
    return Fail(ErrorCode::kInvalid, "{} is not a well-formed {}, of {} characters", Quote(text), name,
                width);
  if (!clock) return std::nullopt;
  const WallTime time = clock->epoch + static_cast<std::int64_t>(*tick) * clock->tick;
  if (time > kEndOfTime)
    return Fail(ErrorCode::kInvalid, "the time of {} is after the year 9999", Quote(text));
  return time;
}

std::span<const BuiltInKind> BuiltInKinds() { return kKinds; }

const BuiltInKind* FindBuiltIn(std::string_view name) {
  const auto* found = std::ranges::find(kKinds, name, &BuiltInKind::name);
  return found == kKinds.end() ? nullptr : found;
}

}  // namespace idlease
