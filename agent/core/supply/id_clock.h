#pragma once

#include <optional>

#include "common/base/time.h"

namespace idlease {

// The time that Snowflake IDs carry: one reading of the wall clock, advanced by the boot clock. It never goes
// back, and it follows the host's clock only while the allocator's agrees, so one wrong clock cannot move it.
class IdClock {
 public:
  // Takes the allocator's time, from a reply to a request that was sent at `sent_at`.
  void Observe(WallTime allocator, BootTime sent_at, Now now);

  // False until the two clocks have agreed once. The next two methods need it true.
  bool IsSet() const { return anchor_.has_value(); }
  WallTime Read(BootTime now) const { return std::chrono::floor<Duration>(ReadExactly(now)); }
  // The soonest that it can read `time`.
  BootTime When(WallTime time, BootTime now) const { return now + (time - ReadExactly(now)); }

  // Set while the two clocks disagree.
  const std::optional<Failure>& alarm() const { return alarm_; }
  // Set while they agree, and this clock is too far ahead of them to be leased a worker ID.
  const std::optional<Duration>& lead() const { return lead_; }
  // An allocator sees only this clock, so it takes such a lead for a fault of the host's time sync.
  Failure TrueCause(const Failure& refusal) const;

 private:
  using ExactTime = std::chrono::sys_time<std::chrono::microseconds>;

  struct Anchor {
    BootTime boot;
    ExactTime time;
    std::chrono::microseconds lead;  // Over the host's clock. It is shed by running at half speed.
  };

  ExactTime ReadExactly(BootTime now) const {
    const auto elapsed = now - anchor_->boot;
    return anchor_->time + elapsed - std::min(anchor_->lead, elapsed / 2);
  }

  std::optional<Anchor> anchor_;
  std::optional<Failure> alarm_;
  std::optional<Duration> lead_;
};

}  // namespace idlease
