#include "agent/core/supply/block_supply.h"

#include <algorithm>
#include <cmath>

namespace idlease {

BlockSupply::BlockSupply(std::string name, Terms terms, SupplyContext& context, std::int64_t least_draw)
    : Supply(std::move(name), std::move(terms), context),
      pool_(counter().step),
      prefetch_(this->terms().settings.reserve),
      least_draw_(least_draw),
      remaining_(counter().CountAbove(-1)),
      block_size_(counter().block_size) {}

Result<void> BlockSupply::CheckUsable() const {
  if (remaining_ > 0 || CanServe({})) return {};
  return Exhausted(name(), terms().settings);
}

Result<Filling> BlockSupply::Shortfall(Order& order, std::int64_t at_hand) {
  const std::int64_t needed = order.IsExact() ? order.count : 1;
  // Refuse before leasing what could not fill the order anyway: other agents can still use it.
  if (remaining_ == 0 || remaining_ < needed - at_hand) {
    if (remaining_ == 0 && at_hand == 0) return Exhausted(name(), terms().settings);
    return Fail(ErrorCode::kExhausted,
                "{} has only {} IDs left for this agent, and not {} in one piece; ask for fewer", name(),
                remaining_ + at_hand, needed);
  }
  if (std::exchange(order.counted_in_round, round_) != round_) {
    // ID.RANGE may ask for any number, and expect far fewer. The library asks only for what it will use.
    const std::int64_t missing = order.form == Form::kList ? needed - at_hand
                                 : order.IsForLibrary()    ? std::min(order.count, kMaxBatch)
                                                           : needed;
    // Only for so many: callers that were refused and have left count too.
    demand_ = std::max(missing, std::min(demand_ + std::min(missing, kMaxBatch), kMaxBatch));
  }
  return Filling::kEmpty;
}

std::int64_t BlockSupply::Wanted(BootTime now) {
  if (!IsActive() || remaining_ == 0) return 0;
  return std::max(demand_, prefetch_.Wanted({pool_.held(), remaining_, block_size_, least_draw_}, now));
}

void BlockSupply::AddAsks(std::vector<Ask>& asks, BootTime now) {
  if (const std::int64_t ids = Wanted(now))
    asks.push_back(
        {.sequence = name(), .ids = ids, .receipt = receipt_, .request = request_.Try(context().entropy)});
}

std::chrono::duration<double> BlockSupply::Reserve(BootTime now) const {
  const double rate = prefetch_.PerSecond(now);
  return std::chrono::duration<double>(rate > 0 ? static_cast<double>(pool_.held()) / rate : INFINITY);
}

Demand BlockSupply::DescribeDemand(BootTime now) const {
  return {name(), prefetch_.served_with_inherited(), prefetch_.PerWindow(now)};
}

Result<void> BlockSupply::TakeLease(const Ask* ask, const Answer& answer, bool terms_changed, BootTime) {
  if (terms_changed) prefetch_.SetReserve(terms().settings.reserve);
  if (ask != nullptr) {
    demand_ = 0;
    ++round_;
  }
  const std::optional<BlockLease>& lease = answer.block;
  if (lease) request_.End();
  const bool accepted = lease && lease->first >= 0 &&
                        counter().FirstAbove(lease->first - 1) == lease->first &&
                        lease->last <= counter().max && pool_.Accept(*lease);
  if (accepted) {
    receipt_ = answer.receipt;
    checkpoint_ = std::min(checkpoint_, lease->first);
    exposed_from_ = std::min(exposed_from_, checkpoint_);
  }
  pool_.DropBelow(terms().floor);
  leased_through_ = std::max({leased_through_, answer.leased_through, accepted ? lease->last : -1});
  remaining_ = counter().CountAbove(leased_through_);
  block_size_ = counter().BlockSizeAt(leased_through_);

  if (answer.error) return *answer.error;
  if (accepted || ask == nullptr || !ask->ids) return {};
  return Fail(ErrorCode::kUnavailable,
              "the allocator granted no IDs of {} above those leased before; see `idlease status`", name());
}

void BlockSupply::Abandon() {
  DropAll();
  exposed_from_ = checkpoint_ = kInt64Max;
  served_before_ = prefetch_.served();
}

void BlockSupply::AddExposures(std::vector<Exposure>& exposures, BootTime) const {
  if (exposed_from_ <= pool_.accepted_through())
    exposures.push_back({name(), {}, exposed_from_, pool_.accepted_through()});
}

void BlockSupply::MoveCheckpoint() {
  exposed_from_ = std::exchange(checkpoint_, pool_.Lowest().value_or(kInt64Max));
}

bool BlockSupply::Fits(const Terms& other) const {
  const CounterSettings* theirs = other.settings.counter();
  return other.settings.kind() == terms().settings.kind() && theirs->start == counter().start &&
         theirs->step == counter().step && theirs->offset == counter().offset;
}

Holding BlockSupply::Describe() const {
  return {name(), terms().version, pool_.held(), prefetch_.served() - served_before_, receipt_};
}

}  // namespace idlease
