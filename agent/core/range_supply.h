#pragma once

#include "agent/core/block_pool.h"
#include "agent/core/prefetch.h"
#include "agent/core/supply.h"

namespace idlease {

class RangeSupply final : public Supply {
 public:
  RangeSupply(std::string name, Terms terms);

  Result<Filling> Fill(Order& order, BootTime now) override;
  bool CanServe(BootTime) const override { return pool_.held() > 0; }
  BootTime DueAt(BootTime now) override { return Wanted(now) > 0 ? now : kNever; }
  std::optional<Ask> NextAsk(BootTime now) override;
  bool Fits(const Terms& other) const override;
  Holding Describe() const override;

 private:
  Result<void> TakeGrant(const Ask* ask, const Answer& answer, bool terms_changed, BootTime now) override;
  void DropAll() override { pool_.DropAll(); }

  const RangeSettings& range() const { return std::get<RangeSettings>(terms().settings.shape); }
  Result<void> CheckConsecutive(std::int64_t count) const;
  Result<Filling> Shortfall(Order& order);
  std::int64_t Wanted(BootTime now);

  BlockPool pool_;
  Prefetch prefetch_;
  std::int64_t leased_through_ = -1;  // By any agent, as far as this one has heard.
  std::int64_t remaining_;
  std::optional<Receipt> receipt_;
  // What waiting callers need. Each answer starts a round, in which those still waiting count again.
  std::int64_t demand_ = 0;
  std::uint64_t round_ = 1;
};

}  // namespace idlease
