#include "agent/core/supply/id_clock.h"

#include "common/api/problem.h"
#include "common/base/limits.h"
#include "common/ids/terms.h"

namespace idlease {

void IdClock::Observe(WallTime allocator, BootTime sent_at, Now now) {
  const auto round_trip = now.boot - sent_at;
  lead_.reset();
  // The true difference is less than this by the time that the reply took, which is at most the round trip.
  const Duration ahead = now.wall - allocator;
  if (ahead < -kClockTolerance || ahead > kClockTolerance + round_trip) {
    alarm_ = ClockSkew(now.wall, allocator);
    if (anchor_) anchor_ = {now.boot, ReadExactly(now.boot), 0us};
    return;
  }
  if (ahead > kClockUncertainty || ahead - round_trip < -kClockUncertainty) return;
  alarm_.reset();
  const ExactTime time = anchor_ ? std::max<ExactTime>(ReadExactly(now.boot), now.wall) : now.wall;
  // The wall clock is read in whole milliseconds, so a lead of less than one is no lead.
  anchor_ = {now.boot, time, std::chrono::floor<Duration>(time - now.wall)};
  if (Read(now.boot) - allocator > kClockTolerance + round_trip) lead_ = Read(now.boot) - allocator;
}

Failure IdClock::TrueCause(const Failure& refusal) const {
  return lead_ && refusal.code == ErrorCode::kClockSkew ? IdClockAhead(*lead_) : refusal;
}

}  // namespace idlease
