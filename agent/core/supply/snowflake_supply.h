#pragma once

#include <functional>
#include <map>

#include "agent/core/supply/snowflake_generator.h"
#include "agent/core/supply/supply.h"

namespace idlease {

// Leases, renews and releases a worker ID, and stamps IDs with it. While callers want more than one can make,
// it leases extra ones, which it never renews.
class SnowflakeSupply final : public Supply {
 public:
  SnowflakeSupply(std::string name, Terms terms, SupplyContext& context);

  Result<void> CheckUsable() const override { return datacenter_fits_; }
  bool CanServe(BootTime now) const override;
  std::chrono::duration<double> Reserve(BootTime now) const override;
  BootTime DueAt(BootTime now) override;
  void AddAsks(std::vector<Ask>& asks, BootTime now) override;
  bool Fits(const Terms& other) const override;
  void Abandon() override;
  void AddExposures(std::vector<Exposure>& exposures, BootTime now) const override;
  void Checkpoint(BootTime now) override;
  Holding Describe() const override { return {name(), terms().version, 0, issued(), receipt_}; }
  Demand DescribeDemand(BootTime now) const override;
  void Inherit(const Demand& demand, BootTime now) override { serving_since_ = now - demand.uptime; }

 private:
  struct HeldLease {
    WorkerHold hold;
    WallTime until;
    bool extra = false;
  };

  Result<Filling> Take(Order& order, std::int64_t wanted, BootTime now) override;
  Result<void> TakeLease(const Ask* ask, const Answer& answer, bool terms_changed, BootTime now) override;
  void DropAll() override;

  Result<void> CheckCount(const Order& order) const;
  Failure ExplainUselessLease() const;
  Result<WorkerLease> LeaseIn(const Answer& answer, const Ask& ask) const;
  void Begin(const WorkerLease& lease, bool extra);
  void ForgetIf(const std::function<bool(const HeldLease&)>& is_over);
  int SlotOf(int worker) const { return layout_.Slot(context().datacenter, worker); }
  bool HasEnded(BootTime now) const;
  BootTime MainDueAt(BootTime now) const;

  const Layout layout_;
  const Result<void> datacenter_fits_;
  SnowflakeGenerator generator_{layout_};
  std::map<int, HeldLease> leases_;  // By worker ID. The generator has a lease for each.
  std::map<int, std::pair<WallTime, WallTime>> held_lately_;  // By worker ID: from when, until when.
  // The main one. Empty once it cannot be renewed, though its lease may run on.
  std::optional<WorkerHold> held_;
  std::optional<Receipt> receipt_;
  std::optional<Receipt> extra_receipt_;
  PendingRequest request_;
  std::vector<Ask> releases_;
  BootTime serving_since_ = kNever;
  BootTime renew_at_;
  bool wants_extra_ = false;
  BootTime extra_barred_until_;
};

}  // namespace idlease
