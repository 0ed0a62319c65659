#pragma once

#include <vector>

#include "agent/core/order.h"
#include "common/api/exchange.h"

namespace idlease {

// The leased IDs of one range sequence that are not yet issued. They leave in rising order.
class BlockPool {
 public:
  explicit BlockPool(std::int64_t step) : step_(step) {}

  // False, and the lease is dropped, if it starts below the end of one that was accepted before.
  bool Accept(const BlockLease& lease);
  void DropBelow(std::int64_t floor);
  void DropAll();

  std::int64_t held() const { return held_; }
  // Empty if the pool is.
  std::optional<std::int64_t> Lowest() const {
    return runs_.empty() ? std::nullopt : std::optional(runs_[0].first);
  }
  std::int64_t accepted_through() const { return accepted_through_; }

  // From 1 to `most` IDs. The pool must not be empty.
  Run Take(std::int64_t most);
  // Drops the runs before the first that has `count` IDs. False, with nothing dropped, if none has.
  bool SkipToRunOf(std::int64_t count);

 private:
  std::int64_t step_;
  std::vector<Run> runs_;  // Few: neighbouring leases are joined, and each covers a share of the reserve.
  std::int64_t held_ = 0;
  std::int64_t accepted_through_ = -1;
};

}  // namespace idlease
