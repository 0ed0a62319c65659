#pragma once

#include "agent/core/supply/block_supply.h"

namespace idlease {

// Issues the leased numbers as they are.
class RangeSupply final : public BlockSupply {
 public:
  RangeSupply(std::string name, Terms terms, SupplyContext& context)
      : BlockSupply(std::move(name), std::move(terms), context) {}

  void Checkpoint(BootTime) override {
    if (!has_lent_) MoveCheckpoint();
  }

 private:
  Result<Filling> Take(Order& order, std::int64_t wanted, BootTime now) override;
  Result<void> CheckConsecutive(std::int64_t count) const;

  bool has_lent_ = false;  // A caller has taken a run, and may issue from it at any later time.
};

}  // namespace idlease
