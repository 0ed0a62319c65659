#pragma once

#include <functional>

#include "common/base/time.h"

namespace idlease {

// Time, as it is passed to a core that has steps to wait between: the event loop's, or the simulator's.
class Scheduler {
 public:
  virtual ~Scheduler() = default;

  virtual Now ReadClocks() const = 0;
  // Calls `action` once, later, on the same thread.
  virtual void After(std::chrono::microseconds delay, std::function<void()> action) = 0;
};

}  // namespace idlease
