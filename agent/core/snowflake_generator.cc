#include "agent/core/snowflake_generator.h"

#include <algorithm>

namespace idlease {

void SnowflakeGenerator::Begin(int slot, WallTime from, WallTime until) {
  slot_ = slot;
  first_tick_ = std::max(layout_.TickFrom(from), tick_ + 1);
  end_tick_ = 0;
  Extend(until);
}

void SnowflakeGenerator::Extend(WallTime until) {
  end_tick_ = std::max(end_tick_, layout_.TickFrom(std::min(until, layout_.End())));
}

WallTime SnowflakeGenerator::End() {
  end_tick_ = 0;
  return tick_ < 0 ? WallTime() : layout_.StartOf(tick_) + 1ms;
}

std::optional<Run> SnowflakeGenerator::Take(std::int64_t most, WallTime now, Random& random) {
  const std::int64_t tick = layout_.TickAt(now);
  if (tick < std::max(first_tick_, tick_) || tick >= end_tick_) return std::nullopt;
  if (tick > tick_) {
    // A random start spreads `id mod N` evenly. It leaves room for several times the last tick's demand.
    const std::int64_t room = most + (tick == tick_ + 1 ? 4 * used_in_tick_ : 0);
    counter_ = room < layout_.IdsPerTick() ? random.Between<std::int64_t>(0, layout_.IdsPerTick() - room) : 0;
    tick_ = tick;
    used_in_tick_ = 0;
  }
  const std::int64_t count = std::min(most, layout_.IdsPerTick() - counter_);
  if (count == 0) return std::nullopt;
  const Run run{layout_.Compose(tick, slot_, counter_), count};
  counter_ += count;
  used_in_tick_ += count;
  return run;
}

std::optional<WallTime> SnowflakeGenerator::NextChance(WallTime now) const {
  const std::int64_t tick = std::max({first_tick_, tick_, layout_.TickAt(now) + 1});
  return tick < end_tick_ ? std::optional(layout_.StartOf(tick)) : std::nullopt;
}

}  // namespace idlease
