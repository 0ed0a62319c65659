#pragma once

#include <optional>

#include "agent/core/order.h"
#include "common/core/layout.h"
#include "common/core/random.h"

namespace idlease {

// Stamps rising IDs, only for the present tick and only inside its grant.
class SnowflakeGenerator {
 public:
  explicit SnowflakeGenerator(const Layout& layout) : layout_(layout) {}

  // A new grant joins at the next tick, since its worker ID may be lower than the last.
  void Begin(int slot, WallTime from, WallTime until);
  void Extend(WallTime until);
  // Forgets the grant for good. No tick that starts at or after the result was stamped.
  WallTime End();

  // Up to `most` IDs. Empty if the tick is used up, or is not in the grant.
  std::optional<Run> Take(std::int64_t most, WallTime now, Random& random);
  // When Take can next succeed, after it did not at `now`. Empty if the grant is over by then.
  std::optional<WallTime> NextChance(WallTime now) const;

 private:
  Layout layout_;
  int slot_ = 0;
  std::int64_t first_tick_ = 0;
  std::int64_t end_tick_ = 0;
  std::int64_t tick_ = -1;  // The last that was stamped.
  std::int64_t counter_ = 0;
  std::int64_t used_in_tick_ = 0;
};

}  // namespace idlease
