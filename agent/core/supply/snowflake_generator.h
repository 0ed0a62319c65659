#pragma once

#include <map>
#include <optional>

#include "agent/core/order.h"
#include "common/base/random.h"
#include "common/ids/layout.h"

namespace idlease {

// Stamps rising IDs, only for the present tick and only inside its leases. With several, it uses their slots
// in ascending order within each tick.
class SnowflakeGenerator {
 public:
  explicit SnowflakeGenerator(const Layout& layout) : layout_(layout) {}

  // A new lease joins at the next tick, since its slot may be lower than the last. It replaces any of that
  // slot.
  void Begin(int slot, WallTime from, WallTime until);
  void Extend(int slot, WallTime until);
  // Forgets the lease for good. It stamped no tick that starts at or after the result.
  WallTime End(int slot);

  // Up to `most` consecutive IDs. Empty if the tick is used up, or is in no lease.
  std::optional<Run> Take(std::int64_t most, WallTime now, Random& random);
  // When Take can next succeed, after it did not at `now`. Empty if every lease is over by then.
  std::optional<WallTime> NextChance(WallTime now) const;
  // Whether it has stamped all that its leases allow in the tick of `now`.
  bool IsUsedUp(WallTime now) const { return used_up_tick_ == layout_.TickAt(now); }

 private:
  struct Grant {
    std::int64_t first_tick = 0;
    std::int64_t end_tick = 0;
    std::int64_t last_stamped = -1;
  };

  Layout layout_;
  std::map<int, Grant> leases_;
  // The last ID that was stamped is just before these.
  std::int64_t tick_ = -1;
  int slot_ = 0;
  std::int64_t counter_ = 0;
  std::int64_t used_in_tick_ = 0;
  std::int64_t used_up_tick_ = -1;
};

}  // namespace idlease
