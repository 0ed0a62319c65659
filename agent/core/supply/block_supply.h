#pragma once

#include "agent/core/supply/block_pool.h"
#include "agent/core/supply/prefetch.h"
#include "agent/core/supply/supply.h"

namespace idlease {

// Keeps a pool of leased blocks stocked, for the kinds that issue from a counter.
class BlockSupply : public Supply {
 public:
  Result<void> CheckUsable() const override;
  bool CanServe(BootTime) const override { return pool_.held() > 0; }
  BootTime DueAt(BootTime now) override { return Wanted(now) > 0 ? now : kNever; }
  std::chrono::duration<double> Reserve(BootTime now) const override;
  void AddAsks(std::vector<Ask>& asks, BootTime now) override;
  bool Fits(const Terms& other) const override;
  void Abandon() override;
  void AddExposures(std::vector<Exposure>& exposures, BootTime now) const override;
  Holding Describe() const override;
  Demand DescribeDemand(BootTime now) const override;
  void Inherit(const Demand& demand, BootTime now) override {
    prefetch_.Inherit(demand.served, demand.per_window, now);
  }

 protected:
  BlockSupply(std::string name, Terms terms, SupplyContext& context, std::int64_t least_draw = 1);

  Result<void> TakeLease(const Ask* ask, const Answer& answer, bool terms_changed, BootTime now) override;
  void DropAll() override { pool_.DropAll(); }

  const CounterSettings& counter() const { return *terms().settings.counter(); }
  BlockPool& pool() { return pool_; }
  // From 1 to `most` values. The pool must not be empty.
  Run Draw(std::int64_t most, BootTime now) {
    const Run run = pool_.Take(most);
    prefetch_.Count(run.count, now);
    return run;
  }
  // Only for a kind whose values have surely been issued once they are drawn.
  void MoveCheckpoint();
  // Asks for a lease for an order that cannot be filled from `at_hand` IDs, or refuses if none would do.
  Result<Filling> Shortfall(Order& order, std::int64_t at_hand);

 private:
  std::int64_t Wanted(BootTime now);

  BlockPool pool_;
  Prefetch prefetch_;
  std::int64_t least_draw_;
  std::int64_t leased_through_ = -1;  // By any agent, as far as this one has heard.
  std::int64_t remaining_;
  std::int64_t block_size_;
  std::optional<Receipt> receipt_;
  PendingRequest request_;
  std::int64_t served_before_ = 0;  // As an earlier instance.
  // The lowest value that it has held since the last checkpoint but one, and since the last.
  std::int64_t exposed_from_ = kInt64Max;
  std::int64_t checkpoint_ = kInt64Max;
  // What waiting callers need. Each answer starts a round, in which those still waiting count again.
  std::int64_t demand_ = 0;
  std::uint64_t round_ = 1;
};

}  // namespace idlease
