#pragma once

#include <functional>
#include <map>

#include "agent/core/snowflake_generator.h"
#include "agent/core/supply.h"

namespace idlease {

// Leases, renews and releases a worker ID, and stamps IDs with it. While callers want more than one can make,
// it leases extra ones, which it never renews.
class SnowflakeSupply final : public Supply {
 public:
  SnowflakeSupply(std::string name, Terms terms, Surroundings& surroundings);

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
  Habit DescribeHabit(BootTime now) const override;
  void Inherit(const Habit& habit, BootTime now) override { serving_since_ = now - habit.uptime; }

 private:
  struct Lease {
    WorkerHold hold;
    WallTime until;
    bool extra = false;
  };

  Result<Filling> Take(Order& order, std::int64_t wanted, BootTime now) override;
  Result<void> TakeGrant(const Ask* ask, const Answer& answer, bool terms_changed, BootTime now) override;
  void DropAll() override;

  Result<void> CheckCount(const Order& order) const;
  Failure ExplainUselessGrant() const;
  Result<WorkerGrant> GrantIn(const Answer& answer, const Ask& ask) const;
  void Begin(const WorkerGrant& grant, bool extra);
  void ForgetIf(const std::function<bool(const Lease&)>& is_over);
  int SlotOf(int worker) const { return layout_.Slot(surroundings().datacenter, worker); }
  bool HasEnded(BootTime now) const;
  BootTime MainDueAt(BootTime now) const;

  const Layout layout_;
  const Result<void> datacenter_fits_;
  SnowflakeGenerator generator_{layout_};
  std::map<int, Lease> leases_;  // By worker ID. The generator has a grant for each.
  std::map<int, std::pair<WallTime, WallTime>> held_lately_;  // By worker ID: from when, until when.
  // The main one. Empty once it cannot be renewed, though its grant may run on.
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
