#pragma once

#include <map>

#include "agent/core/entropy.h"
#include "agent/core/supply/supply.h"
#include "common/ids/built_in.h"

namespace idlease {

// A tick and a counter that only ever rise, whatever the clock does.
class MonotonicCounter {
 public:
  // `seed` is called for random bits when a new tick starts.
  template <typename Seed>
  void Advance(const BuiltInKind::Clock& clock, std::uint64_t now, Seed seed) {
    if (now <= tick_ && counter_ < clock.last_counter) {
      ++counter_;
    } else {
      tick_ = std::max(now, tick_ + 1);  // A full counter borrows one tick, which the clock soon repays.
      counter_ = seed() & clock.seed_mask;
    }
  }

  void Leap(const BuiltInKind::Clock& clock, std::uint64_t distance) {
    counter_ += std::min(distance, clock.last_counter - std::min(counter_, clock.last_counter));
  }

  std::uint64_t tick() const { return tick_; }
  std::uint64_t counter() const { return counter_; }

 private:
  std::uint64_t tick_ = 0;
  std::uint64_t counter_ = ~std::uint64_t{0};
};

// Issues the built-in kinds of ID.
class BuiltIns {
 public:
  BuiltIns(Entropy entropy, Budget& budget) : random_(std::move(entropy)), budget_(budget) {}

  Result<Filling> Fill(const BuiltInKind& kind, Order& order, Now now);

  struct Stream {
    MonotonicCounter ratchet;
    std::int64_t issued = 0;
    BootTime last_turn = BootTime::min();
  };
  const std::map<const BuiltInKind*, Stream>& streams() const { return streams_; }

 private:
  RandomStream random_;
  Budget& budget_;
  std::map<const BuiltInKind*, Stream> streams_;
};

}  // namespace idlease
