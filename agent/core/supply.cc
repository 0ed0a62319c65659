#include "agent/core/supply.h"

#include "agent/core/range_supply.h"
#include "agent/core/snowflake_supply.h"

namespace idlease {

std::unique_ptr<Supply> Supply::For(std::string name, Terms terms, Surroundings& surroundings) {
  if (terms.settings.range() != nullptr)
    return std::make_unique<RangeSupply>(std::move(name), std::move(terms));
  return std::make_unique<SnowflakeSupply>(std::move(name), std::move(terms), surroundings);
}

Result<void> Supply::Accept(const Ask* ask, const Answer& answer, BootTime now) {
  if (answer.terms && !Fits(*answer.terms)) {
    return Fail(Code::kUnavailable, "the allocator answered for an earlier sequence named {}", name_);
  }
  const bool terms_changed = answer.terms && answer.terms->version > terms_.version;
  if (terms_changed) terms_ = *answer.terms;
  Result<void> taken = TakeGrant(ask, answer, terms_changed, now);
  if (!IsActive()) DropAll();
  return taken;
}

void Supply::Close() {
  closed_ = true;
  DropAll();
}

Result<void> Supply::CheckIntegerFits(std::int64_t max) const {
  if (max <= kJsSafeMax) return {};
  return Fail(Code::kWide, "IDs of {0} go up to {1}, and some clients round integers above {2}; use LPOP {0}",
              name_, max, kJsSafeMax);
}

}  // namespace idlease
