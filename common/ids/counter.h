#pragma once

#include <cstdint>
#include <optional>

namespace idlease {

// A counter, which is leased in blocks. Its values are the numbers from `start` to `max` that leave `offset`
// when divided by `step`.
struct CounterSettings {
  std::int64_t start = 1;
  std::int64_t max = 0;
  std::int64_t block_size = 0;
  std::int64_t step = 1;
  std::int64_t offset = 0;

  bool operator==(const CounterSettings&) const = default;

  // The first ID above `bound`, and how many there are (at most 2^63-1). `bound` is -1 or more.
  std::optional<std::int64_t> FirstAbove(std::int64_t bound) const;
  std::int64_t CountAbove(std::int64_t bound) const;
  // The counter once `count` IDs are leased.
  std::int64_t BoundAfter(std::int64_t count) const;

  // The counter over the maximum, whatever the start.
  double UsedRatio(std::int64_t bound) const;
  std::int64_t DefaultBlockSize(std::int64_t bound) const;
  // Near the end blocks shrink with what remains, so that restarts cannot waste the rest.
  std::int64_t BlockSizeAt(std::int64_t bound) const;
};

}  // namespace idlease
