#include "agent/core/supply/snowflake_generator.h"

#include <algorithm>

namespace idlease {

void SnowflakeGenerator::Begin(int slot, WallTime from, WallTime until) {
  leases_[slot] = {.first_tick = std::max(layout_.TickFrom(from), tick_ + 1)};
  Extend(slot, until);
}

void SnowflakeGenerator::Extend(int slot, WallTime until) {
  Grant& lease = leases_.at(slot);
  lease.end_tick = std::max(lease.end_tick, layout_.TickFrom(std::min(until, layout_.End())));
}

WallTime SnowflakeGenerator::End(int slot) {
  const std::int64_t last = leases_.at(slot).last_stamped;
  leases_.erase(slot);
  return last < 0 ? WallTime() : layout_.StartOf(last) + 1ms;
}

std::optional<Run> SnowflakeGenerator::Take(std::int64_t most, WallTime now, Random& random) {
  const std::int64_t tick = layout_.TickAt(now);
  if (tick < tick_) return std::nullopt;
  const std::int64_t per_tick = layout_.IdsPerTick();
  const int least_slot = tick > tick_ ? 0 : counter_ < per_tick ? slot_ : slot_ + 1;
  const auto lease = std::find_if(leases_.lower_bound(least_slot), leases_.end(), [&](const auto& entry) {
    return tick >= entry.second.first_tick && tick < entry.second.end_tick;
  });
  if (lease == leases_.end()) {
    if (tick == tick_) used_up_tick_ = tick;
    return std::nullopt;
  }

  if (tick > tick_) {
    // A random start spreads `id mod N` evenly. It leaves room for several times the last tick's demand.
    const std::int64_t room = most + (tick == tick_ + 1 ? 4 * used_in_tick_ : 0);
    counter_ = room < per_tick ? random.Between<std::int64_t>(0, per_tick - room) : 0;
    used_in_tick_ = 0;
  } else if (lease->first != slot_) {
    counter_ = 0;
  }
  lease->second.last_stamped = tick_ = tick;
  slot_ = lease->first;
  const Run run{layout_.Compose(tick, slot_, counter_), std::min(most, per_tick - counter_)};
  counter_ += run.count;
  used_in_tick_ += run.count;
  return run;
}

std::optional<WallTime> SnowflakeGenerator::NextChance(WallTime now) const {
  std::optional<WallTime> soonest;
  for (const auto& [slot, lease] : leases_) {
    const std::int64_t tick = std::max({lease.first_tick, tick_, layout_.TickAt(now) + 1});
    if (tick < lease.end_tick) soonest = std::min(layout_.StartOf(tick), soonest.value_or(kEndOfTime));
  }
  return soonest;
}

}  // namespace idlease
