#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>

namespace idlease {

// Counts of durations, for metrics.
struct Histogram {
  static constexpr std::array kBounds{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                                      0.1,   0.25,   0.5,   1.0,  2.5};  // Seconds.

  void Observe(std::chrono::duration<double> duration) {
    ++counts[static_cast<std::size_t>(std::ranges::lower_bound(kBounds, duration.count()) - kBounds.begin())];
    seconds += duration.count();
  }

  std::array<std::uint64_t, kBounds.size() + 1> counts{};  // Up to each bound, then above them all.
  double seconds = 0;
};

}  // namespace idlease
