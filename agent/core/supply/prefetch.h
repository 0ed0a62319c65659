#pragma once

#include <cstdint>

#include "common/base/text.h"
#include "common/base/time.h"

namespace idlease {

// Decides how far ahead to lease blocks, from how many IDs were served lately.
class Prefetch {
 public:
  struct Stock {
    std::int64_t held = 0;
    std::int64_t remaining = 0;  // In the sequence, not leased to anyone.
    std::int64_t block_size = 0;
    std::int64_t least_draw = 1;  // IDs are counted this many at a time, or more.
  };

  explicit Prefetch(Duration reserve) : window_(reserve / kWindows) {}

  void SetReserve(Duration reserve) { window_ = reserve / kWindows; }
  void Count(std::int64_t ids, BootTime now);

  // How many IDs to ask for now. Zero if there are enough.
  std::int64_t Wanted(const Stock& stock, BootTime now);
  std::int64_t served() const { return served_; }
  double PerSecond(BootTime now) const;

  // What a successor needs, to go on as this one would.
  std::int64_t served_with_inherited() const { return SaturatingSum(served_, inherited_); }
  std::int64_t PerWindow(BootTime now) const;
  void Inherit(std::int64_t served, std::int64_t per_window, BootTime now);

 private:
  // With four, a whole window lies inside any half of the reserve.
  static constexpr int kWindows = 4;

  Duration window_;
  BootTime window_end_;
  std::int64_t in_window_ = 0;
  std::int64_t in_last_window_ = 0;
  std::int64_t served_ = 0;
  std::int64_t inherited_ = 0;
};

}  // namespace idlease
