#include "common/ids/counter.h"

#include <algorithm>

#include "common/base/limits.h"
#include "common/base/text.h"

namespace idlease {

std::optional<std::int64_t> CounterSettings::FirstAbove(std::int64_t bound) const {
  if (bound >= max) return std::nullopt;
  const std::int64_t from = std::max(bound + 1, start);
  const std::int64_t remainder = from % step;
  const std::int64_t distance = offset - remainder + (offset < remainder ? step : 0);
  if (distance > max - from) return std::nullopt;
  return from + distance;
}

std::int64_t CounterSettings::CountAbove(std::int64_t bound) const {
  const std::optional<std::int64_t> first = FirstAbove(bound);
  return first ? std::min((max - *first) / step, kInt64Max - 1) + 1 : 0;
}

std::int64_t CounterSettings::DefaultBlockSize(std::int64_t bound) const {
  return std::clamp<std::int64_t>(CountAbove(bound) / kLeastBlocksPerSequence, 1, kDefaultBlockSize);
}

std::int64_t CounterSettings::BoundAfter(std::int64_t count) const {
  return count <= 0 ? start - 1 : *FirstAbove(-1) + (std::min(count, CountAbove(-1)) - 1) * step;
}

double CounterSettings::UsedRatio(std::int64_t bound) const {
  if (!FirstAbove(bound)) return 1;
  return bound <= 0 ? 0 : static_cast<double>(bound) / static_cast<double>(max);
}

std::int64_t CounterSettings::BlockSizeAt(std::int64_t bound) const {
  return UsedRatio(bound) < kShrinkFromRatio ? block_size : std::min(block_size, DefaultBlockSize(bound));
}

}  // namespace idlease
