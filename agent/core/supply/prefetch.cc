#include "agent/core/supply/prefetch.h"

#include <algorithm>

#include "common/base/limits.h"

namespace idlease {
namespace {

// A level of stock: so many reserves at the recent rate, but no more than so many times what was served.
struct Watermark {
  double reserves;
  double times_served;
};

// P5 rests on these. After half a reserve of steady serving, the low mark is a whole reserve, with a tenth to
// spare. An agent that falls to it fills up to the high mark, which makes leases rare. Only an agent that has
// served much may hold much, so a crash wastes little.
constexpr Watermark kLowMark{.reserves = 1.1, .times_served = 2.25};
constexpr Watermark kHighMark{.reserves = 1.4, .times_served = 3};
// Whatever the rate, the next block is asked for once one part in this many of a block is used.
constexpr std::int64_t kEarlyRefillDivisor = 10;

}  // namespace

void Prefetch::Count(std::int64_t ids, BootTime now) {
  if (now >= window_end_) {
    const bool is_next = now < window_end_ + window_;
    in_last_window_ = is_next ? in_window_ : 0;
    in_window_ = 0;
    window_end_ = (is_next ? window_end_ : now) + window_;
  }
  in_window_ += ids;
  served_ += ids;
}

std::int64_t Prefetch::PerWindow(BootTime now) const {
  return now < window_end_             ? std::max(in_window_, in_last_window_)
         : now < window_end_ + window_ ? in_window_
                                       : 0;
}

double Prefetch::PerSecond(BootTime now) const {
  if (now >= window_end_ + window_) return 0;
  const auto since = window_end_ - (in_last_window_ > 0 ? 2 : 1) * window_;
  return static_cast<double>(in_window_ + in_last_window_) /
         std::max(1.0, std::chrono::duration<double>(now - since).count());
}

void Prefetch::Inherit(std::int64_t served, std::int64_t per_window, BootTime now) {
  Count(0, now);
  inherited_ = served;
  in_last_window_ = per_window;
}

std::int64_t Prefetch::Wanted(const Stock& stock, BootTime now) {
  Count(0, now);
  // One draw more, since a window of a slow caller may have just missed one.
  const auto per_reserve = static_cast<double>(PerWindow(now) + stock.least_draw) * kWindows;
  const auto level = [&](const Watermark& mark) {
    const double ids = std::min(mark.reserves * per_reserve,
                                mark.times_served * static_cast<double>(served_with_inherited()));
    const std::int64_t share = stock.remaining / kReserveShareDivisor;
    return ids < static_cast<double>(share) ? static_cast<std::int64_t>(ids) : share;
  };
  const std::int64_t rest_of_block = stock.block_size - 1;
  const std::int64_t low = std::max(level(kLowMark), rest_of_block - rest_of_block / kEarlyRefillDivisor);
  if (stock.held > low) return 0;
  return std::max<std::int64_t>(level(kHighMark) - stock.held, 1);
}

}  // namespace idlease
