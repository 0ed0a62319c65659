#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "common/base/time.h"

namespace idlease {

// A token bucket that holds one second's worth.
class Throttle {
 public:
  // How many IDs may go now.
  std::int64_t Allowance(std::int64_t rate, BootTime now) {
    const auto full = static_cast<double>(rate);
    tokens_ = std::min(full, tokens_ + full * std::chrono::duration<double>(now - filled_at_).count());
    filled_at_ = now;
    return static_cast<std::int64_t>(tokens_);
  }

  void Spend(std::int64_t ids) { tokens_ -= static_cast<double>(ids); }

 private:
  double tokens_ = std::numeric_limits<double>::infinity();
  BootTime filled_at_;
};

}  // namespace idlease
