#include "common/ids/permutation.h"

#include <endian.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "common/ids/numerals.h"

namespace idlease {
namespace {

constexpr std::uint64_t kRounds = 10;
constexpr std::size_t kBatch = 256;

std::uint64_t SquareRootRoundedUp(std::int64_t value) {
  auto root = static_cast<std::uint64_t>(std::sqrt(static_cast<double>(value))) - 1;
  while (root * root < static_cast<std::uint64_t>(value)) ++root;
  return root;
}

}  // namespace

Permutation::Permutation(std::string_view key, std::int64_t size)
    : cipher_(key),
      size_(size),
      columns_(SquareRootRoundedUp(size)),
      rows_((static_cast<std::uint64_t>(size) - 1) / columns_ + 1) {}

void Permutation::Apply(std::span<std::int64_t> values) {
  for (std::size_t i = 0; i < values.size(); i += kBatch)
    Walk(values.subspan(i, std::min(kBatch, values.size() - i)), Direction::kForward);
}

std::int64_t Permutation::Invert(std::int64_t value) {
  Walk({&value, 1}, Direction::kBackward);
  return value;
}

// The grid's last row has spare cells. A number that lands in one goes round again, until it is back inside.
void Permutation::Walk(std::span<std::int64_t> values, Direction direction) {
  const auto is_inside = [this](std::int64_t value) { return value >= 0 && value < size_; };
  CHECK(std::ranges::all_of(values, is_inside));
  RunRounds(values, direction);
  for (std::int64_t& value : values) {
    while (!is_inside(value)) RunRounds({&value, 1}, direction);
  }
}

void Permutation::RunRounds(std::span<std::int64_t> values, Direction direction) {
  const std::size_t count = values.size();
  std::array<std::array<std::uint64_t, kBatch>, 2> halves;  // Columns, then rows.
  std::array<BlockCipher::Block, kBatch> blocks;
  for (std::size_t i = 0; i < count; ++i) {
    halves[0][i] = static_cast<std::uint64_t>(values[i]) % columns_;
    halves[1][i] = static_cast<std::uint64_t>(values[i]) / columns_;
  }
  const std::uint64_t first_round = direction == Direction::kForward ? 0 : kRounds - 1;
  for (std::size_t i = 0; i < count; ++i)
    blocks[i] = {htole64(halves[1 - first_round % 2][i]), htole64(first_round)};
  // The half that one round changes is the next one's input.
  const auto run_round = [&](std::uint64_t round, std::uint64_t next_round, auto offset) {
    const std::uint64_t modulus = round % 2 == 0 ? columns_ : rows_;
    auto& half = halves[round % 2];
    cipher_.Encrypt({blocks.data(), count});
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t sum = half[i] + offset(MultiplyHigh(le64toh(blocks[i][0]), modulus), modulus);
      half[i] = std::min(sum, sum - modulus);  // The difference wraps if the sum is the remainder already.
      blocks[i] = {htole64(half[i]), htole64(next_round)};
    }
  };
  for (std::uint64_t step = 0; step < kRounds; ++step) {
    if (direction == Direction::kForward) {
      run_round(step, step + 1, [](std::uint64_t shift, std::uint64_t) { return shift; });
    } else {
      run_round(first_round - step, first_round - step - 1,
                [](std::uint64_t shift, std::uint64_t modulus) { return modulus - shift; });
    }
  }
  for (std::size_t i = 0; i < count; ++i)
    values[i] = static_cast<std::int64_t>(halves[1][i] * columns_ + halves[0][i]);
}

}  // namespace idlease
