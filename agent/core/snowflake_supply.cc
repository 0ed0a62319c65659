#include "agent/core/snowflake_supply.h"

#include <algorithm>

namespace idlease {

SnowflakeSupply::SnowflakeSupply(std::string name, Terms terms, Surroundings& surroundings)
    : Supply(std::move(name), std::move(terms), surroundings),
      layout_(this->terms().settings.snowflake()->layout),
      datacenter_fits_(CheckDatacenter(this->name(), layout_, surroundings.datacenter)) {}

Result<Filling> SnowflakeSupply::Take(Order& order, std::int64_t wanted, BootTime now) {
  if (!datacenter_fits_) return datacenter_fits_.error();
  if (order.form == Form::kInteger || order.count > 1) TRY(CheckCount(order));
  const IdClock& clock = surroundings().clock;
  if (!clock.IsSet()) return Filling::kEmpty;

  const WallTime time = clock.Read(now);
  while (const std::optional<Run> run =
             generator_.Take(std::min(wanted, layout_.IdsPerTick()), time, surroundings().random)) {
    order.Add(*run);
    wanted -= run->count;
    if (wanted == 0 || !order.IsExact()) return Filling::kDone;
  }
  if (generator_.IsUsedUp(time) && now >= extra_barred_until_) {
    ForgetIf([&](const Lease& lease) { return lease.extra && lease.until + layout_.tick <= time; });
    wants_extra_ = leases_.size() < kMaxWorkersPerAgent;
  }
  if (const std::optional<WallTime> chance = generator_.NextChance(time);
      chance && *chance - time <= kCallerDeadline) {
    order.retry_at = clock.When(*chance, now);
    return Filling::kLater;
  }
  if (time + layout_.tick >= layout_.End()) return Exhausted(name(), terms().settings);
  // The clock may have leapt past the grant, long before its renewal was due.
  if (!CanServe(now)) renew_at_ = std::min(renew_at_, now);
  return Filling::kEmpty;
}

Result<void> SnowflakeSupply::CheckCount(const Order& order) const {
  if (order.form == Form::kInteger) {
    TRY(CheckIntegerFits());
    if (order.count == 1) return {};
    return Fail(Code::kBadCount, "IDs of {0} are not consecutive; use LPOP {0} {1}", name(), order.count);
  }
  const std::int64_t most = layout_.IdsPerTick() * (kMaxBatchTime / layout_.tick);
  if (!order.IsExact() || order.count <= most) return {};
  return Fail(Code::kBadCount, "{} IDs of {} would take over {} to make; ask for {} at most", order.count,
              name(), FormatDuration(kMaxBatchTime), most);
}

bool SnowflakeSupply::CanServe(BootTime now) const {
  return surroundings().clock.IsSet() && generator_.NextChance(surroundings().clock.Read(now));
}

std::chrono::duration<double> SnowflakeSupply::Reserve(BootTime now) const {
  Duration longest{};
  for (const auto& [worker, lease] : leases_) {
    if (surroundings().clock.IsSet())
      longest = std::max(longest, lease.until - surroundings().clock.Read(now));
  }
  return longest;
}

Habit SnowflakeSupply::DescribeHabit(BootTime now) const {
  return {.sequence = name(), .uptime = std::chrono::floor<Duration>(now - std::min(serving_since_, now))};
}

bool SnowflakeSupply::HasEnded(BootTime now) const {
  return surroundings().clock.IsSet() && surroundings().clock.Read(now) + layout_.tick >= layout_.End();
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
  const Duration longest = 2 * terms().settings.reserve;
  if (!releases_.empty()) {
    asks.insert(asks.end(), releases_.begin(), releases_.end());
  } else if (MainDueAt(now) <= now) {
    serving_since_ = std::min(serving_since_, now);
    const Duration earned = held_ ? kTermPerUptime * DescribeHabit(now).uptime : 0ms;
    asks.push_back({.sequence = name(),
                    .term = std::min(std::max(kFirstWorkerTerm, earned), longest),
                    .held = held_,
                    .receipt = receipt_});
    if (!held_) asks.back().request = request_.Try(surroundings().entropy);
  } else if (std::exchange(wants_extra_, false)) {
    asks.push_back({.sequence = name(),
                    .term = std::min(kFirstWorkerTerm, longest),
                    .receipt = extra_receipt_,
                    .extra = true,
                    .request = request_.Try(surroundings().entropy)});
  }
}

Result<void> SnowflakeSupply::TakeGrant(const Ask* ask, const Answer& answer, bool terms_changed,
                                        BootTime now) {
  if (terms_changed) renew_at_ = now;  // The reserve may have grown, or a recovery cleared the token.
  if (ask == nullptr) return {};
  if (answer.recall) Abandon();
  // If a release failed, the grant just runs out.
  if (ask->release_at)
    std::erase_if(releases_, [&](const Ask& release) { return release.held->token == ask->held->token; });
  if (!ask->term) return {};
  // A renewal that crossed a release must not bring the lease back.
  if (ask->held && (!held_ || held_->token != ask->held->token)) return {};

  // The allocator checks the time only of a first grant, so one must not be renewed by an untrusted clock.
  if (answer.worker && !surroundings().clock.IsSet()) return ExplainUselessGrant();

  if (answer.worker && !ask->held) request_.End();
  const Result<WorkerGrant> grant = GrantIn(answer, *ask);
  if (grant)
    held_lately_.try_emplace(grant->worker, grant->from, grant->until).first->second.second = grant->until;
  if (ask->extra) {
    wants_extra_ = false;
    if (grant) {
      Begin(*grant, true);
      extra_receipt_ = answer.receipt;
    } else {
      extra_barred_until_ = now + kReportInterval;
    }
    return {};
  }
  if (ask->held && (grant.Is(Code::kLeaseLost) || grant.Is(Code::kMissing) || grant.Is(Code::kDamaged))) {
    held_.reset();
    return {};
  }
  TRY(grant);
  if (ask->held) {
    generator_.Extend(SlotOf(held_->worker), grant->until);
    WallTime& until = leases_.at(held_->worker).until;
    until = std::max(until, grant->until);
  } else {
    Begin(*grant, false);
  }
  receipt_ = answer.receipt;
  // An agent that has taken over has earned more than a first grant.
  const bool owed_more = !ask->held && DescribeHabit(now).uptime > kFirstWorkerTerm;
  // A crowded pool gives less than was asked, and a slow reply has used some of it.
  const Duration term = std::clamp<Duration>(grant->until - surroundings().clock.Read(now),
                                             std::min(*ask->term, kFirstWorkerTerm), *ask->term);
  renew_at_ = now + (terms_changed || owed_more ? 0ms : term / kRenewalsPerTerm);
  if (CanServe(now) || HasEnded(now)) return {};
  return ExplainUselessGrant();
}

Failure SnowflakeSupply::ExplainUselessGrant() const {
  return surroundings().clock.alarm().value_or(
      Fail(Code::kUnavailable, "a grant for {} came too late to use", name()));
}

Result<WorkerGrant> SnowflakeSupply::GrantIn(const Answer& answer, const Ask& ask) const {
  if (answer.error) return *answer.error;
  const std::optional<WorkerGrant>& grant = answer.worker;
  if (grant && grant->worker >= 0 && grant->worker < layout_.Workers() &&
      (!ask.held || grant->token == ask.held->token))
    return *grant;
  return Fail(Code::kUnavailable, "the allocator granted no worker ID that fits {}", name());
}

void SnowflakeSupply::Begin(const WorkerGrant& grant, bool extra) {
  // The main lease may have lapsed unnoticed, and come back as this one.
  if (held_ && held_->worker == grant.worker) held_.reset();
  if (!extra) {
    ForgetIf([](const Lease& lease) { return !lease.extra; });
    held_ = {grant.worker, grant.token};
  }
  leases_[grant.worker] = {{grant.worker, grant.token}, grant.until, extra};
  generator_.Begin(SlotOf(grant.worker), grant.from, grant.until);
}

void SnowflakeSupply::ForgetIf(const std::function<bool(const Lease&)>& is_over) {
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
  ForgetIf([](const Lease&) { return true; });
  held_.reset();
  receipt_.reset();
  extra_receipt_.reset();
  releases_.clear();
  held_lately_.clear();
  wants_extra_ = false;
}

void SnowflakeSupply::AddExposures(std::vector<Exposure>& exposures, BootTime now) const {
  for (const auto& [worker, held] : held_lately_) {
    const WallTime from = std::max(held.first, surroundings().clock.Read(now) - 2 * kCheckpointInterval);
    if (from < held.second)
      exposures.push_back({name(), SlotOf(worker), UnixMillis(from), UnixMillis(held.second) - 1});
  }
}

void SnowflakeSupply::Checkpoint(BootTime now) {
  std::erase_if(held_lately_, [&](const auto& held) {
    return held.second.second < surroundings().clock.Read(now) - 2 * kCheckpointInterval;
  });
}

bool SnowflakeSupply::Fits(const Terms& other) const {
  return other.settings.snowflake() != nullptr && other.settings.snowflake()->layout == layout_;
}

}  // namespace idlease
