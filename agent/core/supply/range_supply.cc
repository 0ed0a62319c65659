#include "agent/core/supply/range_supply.h"

#include <algorithm>

namespace idlease {

Result<Filling> RangeSupply::Take(Order& order, std::int64_t wanted, BootTime now) {
  if (order.form == Form::kSafeRun) TRY(CheckIntegerFits());
  const std::int64_t held = pool().held();
  if (order.form == Form::kInteger) {
    if (counter().max > kJsSafeMax || wanted > 1) TRY(CheckConsecutive(wanted));
    if (!pool().SkipToRunOf(wanted)) return Shortfall(order, held);
  } else if (held < (order.IsExact() ? wanted : 1)) {
    return Shortfall(order, held);
  } else if (order.form == Form::kRange && counter().step > 1) {
    wanted = 1;
  } else if (!order.IsExact()) {
    // Past the limit of a batch, one caller could take the whole reserve in one command.
    wanted = std::min(wanted, std::max(kMaxBatch, counter().block_size));
  }
  has_lent_ |= !order.IsExact();
  do {
    order.Add(Draw(wanted - order.taken, now));
  } while (order.form == Form::kList && order.taken < wanted);
  return Filling::kDone;
}

Result<void> RangeSupply::CheckConsecutive(std::int64_t count) const {
  TRY(CheckIntegerFits());
  if (counter().step > 1) {
    return Fail(ErrorCode::kBadCount, "{0} has a step of {1}, so no IDs are consecutive; use LPOP {0} {2}",
                name(), counter().step, count);
  }
  if (count > counter().block_size) {
    return Fail(ErrorCode::kBadCount, "{} is more than the block size of {}, which is {}", count, name(),
                counter().block_size);
  }
  return {};
}

}  // namespace idlease
