#pragma once

#include <algorithm>
#include <optional>

#include "client/link.h"

namespace idlease::client {

// One call's wait for the agent, up to a timeout.
//
// A caller that has other things to attend to, such as Ctrl-C, waits a slice at a time. When a slice ends,
// the call returns empty-handed and holds no lock. The caller may then repeat it with the same Wait, which
// carries on where it left off, or give up.
class Wait {
 public:
  using Length = std::chrono::nanoseconds;

  // A caller that cannot keep its Wait may make a new one, with the time at which the first began.
  explicit Wait(Length timeout, std::optional<Deadline> began = {})
      : timeout_(timeout), slice_(timeout), began_(began) {}

  Length timeout() const { return timeout_; }

  void NextSlice(Length length) {
    slice_ = length;
    slice_end_.reset();
  }

  // Most calls never wait, so the clock starts only when one of these is first called.
  Deadline Began() { return began_ ? *began_ : began_.emplace(ReadClock()); }
  Deadline End() { return Began() + timeout_; }
  Deadline SliceEnd() {
    const Deadline end = End();
    return slice_end_ ? *slice_end_ : slice_end_.emplace(std::min(end, ReadClock() + slice_));
  }
  bool IsOver() { return End() <= ReadClock(); }

  // Why the last try to reach the agent failed, if one has.
  std::optional<Error> setback;

 private:
  Length timeout_;
  Length slice_;
  std::optional<Deadline> began_;
  std::optional<Deadline> slice_end_;
};

}  // namespace idlease::client
