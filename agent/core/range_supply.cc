#include "agent/core/range_supply.h"

#include <algorithm>

namespace idlease {

RangeSupply::RangeSupply(std::string name, Terms terms)
    : Supply(std::move(name), std::move(terms)),
      pool_(range().step),
      prefetch_(this->terms().settings.reserve),
      remaining_(range().CountAbove(-1)) {}

Result<Filling> RangeSupply::Fill(Order& order, BootTime now) {
  std::int64_t count = order.count;
  if (order.form == Form::kInteger) {
    if (range().max > kJsSafeMax || count > 1) TRY(CheckConsecutive(count));
    if (!pool_.SkipToRunOf(count)) return Shortfall(order);
  } else if (order.form == Form::kRun) {
    if (pool_.held() == 0) return Shortfall(order);
    // Past the limit of a batch, one caller could take the whole reserve in one command.
    count = range().step == 1 ? std::min(count, std::max(kMaxBatch, range().block_size)) : 1;
  } else if (pool_.held() < count) {
    return Shortfall(order);
  }
  do {
    order.Add(pool_.Take(count - order.taken));
  } while (order.form == Form::kList && order.taken < count);
  prefetch_.Count(order.taken, now);
  return Filling::kDone;
}

Result<void> RangeSupply::CheckConsecutive(std::int64_t count) const {
  TRY(CheckIntegerFits(range().max));
  if (range().step > 1) {
    return Fail(Code::kBadCount, "{0} has a step of {1}, so no IDs are consecutive; use LPOP {0} {2}", name(),
                range().step, count);
  }
  if (count > range().block_size) {
    return Fail(Code::kBadCount, "{} is more than the block size of {}, which is {}", count, name(),
                range().block_size);
  }
  return {};
}

Result<Filling> RangeSupply::Shortfall(Order& order) {
  const std::int64_t needed = order.form == Form::kRun ? 1 : order.count;
  // Refuse before leasing what could not fill the order anyway: other agents can still use it.
  if (remaining_ == 0 || remaining_ < needed - pool_.held()) {
    if (remaining_ == 0 && pool_.held() == 0) return Exhausted(name(), terms().settings);
    return Fail(Code::kExhausted,
                "{} has only {} IDs left for this agent, and not {} in one piece; ask for fewer", name(),
                remaining_ + pool_.held(), needed);
  }
  if (std::exchange(order.counted_in_round, round_) != round_) {
    const std::int64_t missing = order.form == Form::kList ? needed - pool_.held() : needed;
    // Only for so many: callers that were refused and have left count too.
    demand_ = std::max(missing, std::min(demand_ + std::min(missing, kMaxBatch), kMaxBatch));
  }
  return Filling::kEmpty;
}

std::int64_t RangeSupply::Wanted(BootTime now) {
  if (!IsActive() || remaining_ == 0) return 0;
  return std::max(demand_, prefetch_.Wanted({pool_.held(), remaining_, range().block_size}, now));
}

std::optional<Ask> RangeSupply::NextAsk(BootTime now) {
  const std::int64_t ids = Wanted(now);
  if (ids == 0) return std::nullopt;
  return Ask{.sequence = name(), .ids = ids, .receipt = receipt_};
}

Result<void> RangeSupply::TakeGrant(const Ask* ask, const Answer& answer, bool terms_changed, BootTime) {
  if (terms_changed) prefetch_.SetReserve(terms().settings.reserve);
  if (ask != nullptr) {
    demand_ = 0;
    ++round_;
  }
  const std::optional<BlockGrant>& grant = answer.block;
  const bool accepted = grant && grant->first >= 0 && range().FirstAbove(grant->first - 1) == grant->first &&
                        grant->last <= range().max && pool_.Accept(*grant);
  if (accepted) receipt_ = answer.receipt;
  pool_.DropBelow(terms().floor);
  leased_through_ = std::max({leased_through_, answer.leased_through, accepted ? grant->last : -1});
  remaining_ = range().CountAbove(leased_through_);

  if (answer.error) return *answer.error;
  if (accepted || ask == nullptr || !ask->ids) return {};
  return Fail(Code::kUnavailable,
              "the allocator granted no IDs of {} above those leased before; see `idlease status`", name());
}

bool RangeSupply::Fits(const Terms& other) const {
  const RangeSettings* theirs = other.settings.range();
  return theirs != nullptr && theirs->start == range().start && theirs->step == range().step &&
         theirs->offset == range().offset;
}

Holding RangeSupply::Describe() const {
  return {name(), terms().version, pool_.held(), prefetch_.served(), receipt_};
}

}  // namespace idlease
