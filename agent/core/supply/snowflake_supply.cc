#include "agent/core/supply/snowflake_supply.h"

#include <algorithm>

namespace idlease {

SnowflakeSupply::SnowflakeSupply(std::string name, Terms terms, SupplyContext& context)
    : Supply(std::move(name), std::move(terms), context),
      layout_(this->terms().settings.snowflake()->layout),
      datacenter_fits_(CheckDatacenter(this->name(), layout_, context.datacenter)) {}

Result<Filling> SnowflakeSupply::Take(Order& order, std::int64_t wanted, BootTime now) {
  if (!datacenter_fits_) return datacenter_fits_.error();
  if (order.form == Form::kSafeRun) TRY(CheckIntegerFits());
  if (order.form == Form::kInteger || order.count > 1) TRY(CheckCount(order));
  const IdClock& clock = context().clock;
  if (!clock.IsSet()) return Filling::kEmpty;

  const WallTime time = clock.Read(now);
  while (const std::optional<Run> run =
             generator_.Take(std::min(wanted, layout_.IdsPerTick()), time, context().random)) {
    order.Add(*run);
    wanted -= run->count;
    if (wanted == 0 || !order.IsExact()) return Filling::kDone;
  }
  if (generator_.IsUsedUp(time) && now >= extra_barred_until_) {
    ForgetIf([&](const HeldLease& lease) { return lease.extra && lease.until + layout_.tick <= time; });
    wants_extra_ = leases_.size() < kMaxWorkersPerAgent;
  }
  if (const std::optional<WallTime> chance = generator_.NextChance(time);
      chance && *chance - time <= kCallerDeadline) {
    order.retry_at = clock.When(*chance, now);
    return Filling::kLater;
  }
  if (time + layout_.tick >= layout_.End()) return Exhausted(name(), terms().settings);
  // The clock may have leapt past the lease, long before its renewal was due.
  if (!CanServe(now)) renew_at_ = std::min(renew_at_, now);
  return Filling::kEmpty;
}

Result<void> SnowflakeSupply::CheckCount(const Order& order) const {
  if (order.form == Form::kInteger) {
    TRY(CheckIntegerFits());
    if (order.count == 1) return {};
    return Fail(ErrorCode::kBadCount, "IDs of {0} are not consecutive; use LPOP {0} {1}", name(),
                order.count);
  }
  const std::int64_t most = layout_.IdsPerTick() * (kMaxBatchTime / layout_.tick);
  if (!order.IsExact() || order.count <= most) return {};
  return Fail(ErrorCode::kBadCount, "{} IDs of {} would take over {} to make; ask for {} at most",
              order.count, name(), FormatDuration(kMaxBatchTime), most);
}

bool SnowflakeSupply::CanServe(BootTime now) const {
  return context().clock.IsSet() && generator_.NextChance(context().clock.Read(now));
}

std::chrono::duration<double> SnowflakeSupply::Reserve(BootTime now) const {
  Duration longest{};
  for (const auto& [worker, lease] : leases_) {
    if (context().clock.IsSet()) longest = std::max(longest, lease.until - context().clock.Read(now));
  }
  return longest;
}

Demand SnowflakeSupply::DescribeDemand(BootTime now) const {
  return {.sequence = name(), .uptime = std::chrono::floor<Duration>(now - std::min(serving_since_, now))};
}

bool SnowflakeSupply::HasEnded(BootTime now) const {
  return context().clock.IsSet() && context().clock.Read(now) + layout_.tick >= layout_.End();
}

BootTime SnowflakeSupply::MainDueAt(BootTime now) const {
  if (!IsActive() || !datacenter_fits_) return kNever;
  const BootTime due = held_ ? renew_at_ : now;
  return due <= now && HasEnded(now) ? kNever : due;
}

BootTime SnowflakeSupply::DueAt(BootTime now) {
  return !releases_.empty() || wants_extra_ ? now : MainDueAt(now);
}

// One kind of ask at a time, so that no answer hides another's failure.
void SnowflakeSupply::AddAsks(std::vector<Ask>& asks, BootTime now) {
  const Duration longest = kReservesPerLongestLease * terms().settings.reserve;
  if (!releases_.empty()) {
    asks.insert(asks.end(), releases_.begin(), releases_.end());
  } else if (MainDueAt(now) <= now) {
    serving_since_ = std::min(serving_since_, now);
    const Duration earned = held_ ? kLeasePerUptime * DescribeDemand(now).uptime : 0ms;
    asks.push_back({.sequence = name(),
                    .duration = std::min(std::max(kFirstWorkerLease, earned), longest),
                    .held = held_,
                    .receipt = receipt_});
    if (!held_) asks.back().request = request_.Try(context().entropy);
  } else if (std::exchange(wants_extra_, false)) {
    asks.push_back({.sequence = name(),
                    .duration = std::min(kFirstWorkerLease, longest),
                    .receipt = extra_receipt_,
                    .extra = true,
                    .request = request_.Try(context().entropy)});
  }
}

Result<void> SnowflakeSupply::TakeLease(const Ask* ask, const Answer& answer, bool terms_changed,
                                        BootTime now) {
  if (terms_changed) renew_at_ = now;  // The reserve may have grown, or a recovery cleared the fencing token.
  if (ask == nullptr) return {};
  if (answer.recall) Abandon();
  // If a release failed, the lease just runs out.
  if (ask->release_at)
    std::erase_if(releases_, [&](const Ask& release) {
      return release.held->fencing_token == ask->held->fencing_token;
    });
  if (!ask->duration) return {};
  // A renewal that crossed a release must not bring the lease back.
  if (ask->held && (!held_ || held_->fencing_token != ask->held->fencing_token)) return {};

  // The allocator checks the time only of a first lease, so one must not be renewed by an untrusted clock.
  if (answer.worker && !context().clock.IsSet()) return ExplainUselessLease();

  if (answer.worker && !ask->held) request_.End();
  const Result<WorkerLease> lease = LeaseIn(answer, *ask);
  if (lease)
    held_lately_.try_emplace(lease->worker, lease->from, lease->until).first->second.second = lease->until;
  if (ask->extra) {
    wants_extra_ = false;
    if (lease) {
      Begin(*lease, true);
      extra_receipt_ = answer.receipt;
    } else {
      extra_barred_until_ = now + kReportInterval;
    }
    return {};
  }
  if (ask->held &&
      (lease.Is(ErrorCode::kLeaseLost) || lease.Is(ErrorCode::kMissing) || lease.Is(ErrorCode::kDamaged))) {
    held_.reset();
    return {};
  }
  TRY(lease);
  if (ask->held) {
    generator_.Extend(SlotOf(held_->worker), lease->until);
    WallTime& until = leases_.at(held_->worker).until;
    until = std::max(until, lease->until);
  } else {
    Begin(*lease, false);
  }
  receipt_ = answer.receipt;
  // An agent that has taken over has earned more than a first lease.
  const bool owed_more = !ask->held && DescribeDemand(now).uptime > kFirstWorkerLease;
  // A crowded pool gives less than was asked, and a slow reply has used some of it.
  const Duration duration = std::clamp<Duration>(lease->until - context().clock.Read(now),
                                                 std::min(*ask->duration, kFirstWorkerLease), *ask->duration);
  renew_at_ = now + (terms_changed || owed_more ? 0ms : duration / kRenewalsPerLease);
  if (CanServe(now) || HasEnded(now)) return {};
  return ExplainUselessLease();
}

Failure SnowflakeSupply::ExplainUselessLease() const {
  return context().clock.alarm().value_or(
      Fail(ErrorCode::kUnavailable, "a lease for {} came too late to use", name()));
}

Result<WorkerLease> SnowflakeSupply::LeaseIn(const Answer& answer, const Ask& ask) const {
  if (answer.error) return *answer.error;
  const std::optional<WorkerLease>& lease = answer.worker;
  if (lease && lease->worker >= 0 && lease->worker < layout_.Workers() &&
      (!ask.held || lease->fencing_token == ask.held->fencing_token))
    return *lease;
  return Fail(ErrorCode::kUnavailable, "the allocator granted no worker ID that fits {}", name());
}

void SnowflakeSupply::Begin(const WorkerLease& lease, bool extra) {
  // The main lease may have lapsed unnoticed, and come back as this one.
  if (held_ && held_->worker == lease.worker) held_.reset();
  if (!extra) {
    ForgetIf([](const HeldLease& lease) { return !lease.extra; });
    held_ = {lease.worker, lease.fencing_token};
  }
  leases_[lease.worker] = {{lease.worker, lease.fencing_token}, lease.until, extra};
  generator_.Begin(SlotOf(lease.worker), lease.from, lease.until);
}

void SnowflakeSupply::ForgetIf(const std::function<bool(const HeldLease&)>& is_over) {
  for (auto lease = leases_.begin(); lease != leases_.end();) {
    const bool over = is_over(lease->second);
    if (over) generator_.End(SlotOf(lease->first));
    lease = over ? leases_.erase(lease) : std::next(lease);
  }
}

void SnowflakeSupply::DropAll() {
  for (const auto& [worker, lease] : std::exchange(leases_, {})) {
    const WallTime unused_from = generator_.End(SlotOf(worker));
    if (lease.extra || held_)
      releases_.push_back({.sequence = name(),
                           .held = lease.hold,
                           .release_at = unused_from,
                           .receipt = lease.extra ? extra_receipt_ : receipt_});
  }
  held_.reset();
  receipt_.reset();
  wants_extra_ = false;
}

void SnowflakeSupply::Abandon() {
  ForgetIf([](const HeldLease&) { return true; });
  held_.reset();
  receipt_.reset();
  extra_receipt_.reset();
  releases_.clear();
  held_lately_.clear();
  wants_extra_ = false;
}

void SnowflakeSupply::AddExposures(std::vector<Exposure>& exposures, BootTime now) const {
  for (const auto& [worker, held] : held_lately_) {
    const WallTime from = std::max(held.first, context().clock.Read(now) - 2 * kCheckpointInterval);
    if (from < held.second)
      exposures.push_back({name(), SlotOf(worker), UnixMillis(from), UnixMillis(held.second) - 1});
  }
}

void SnowflakeSupply::Checkpoint(BootTime now) {
  std::erase_if(held_lately_, [&](const auto& held) {
    return held.second.second < context().clock.Read(now) - 2 * kCheckpointInterval;
  });
}

bool SnowflakeSupply::Fits(const Terms& other) const {
  return other.settings.snowflake() != nullptr && other.settings.snowflake()->layout == layout_;
}

}  // namespace idlease
