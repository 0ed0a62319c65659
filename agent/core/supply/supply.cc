#include "agent/core/supply/supply.h"

#include <utility>

#include "agent/core/supply/code_supply.h"
#include "agent/core/supply/range_supply.h"
#include "agent/core/supply/snowflake_supply.h"

namespace idlease {
namespace {

void Spell(Order& order, const Numerals& numerals) {
  order.text.resize(static_cast<std::size_t>(order.taken) * numerals.width());
  char* out = order.text.data();
  for (const Run& run : order.runs) {
    for (std::int64_t i = 0; i < run.count; ++i) {
      const std::int64_t id = run.first + i * run.step;
      out = numerals.Write({&id, 1}, out);
    }
  }
}

}  // namespace

Failure NotNumeric(std::string_view name) {
  return Fail(ErrorCode::kWide, "IDs of {0} are text, not numbers; use LPOP {0}", name);
}

std::unique_ptr<Supply> Supply::For(std::string name, Terms terms, SupplyContext& context) {
  switch (terms.settings.kind()) {
    case Kind::kRange:
      return std::make_unique<RangeSupply>(std::move(name), std::move(terms), context);
    case Kind::kSnowflake:
      return std::make_unique<SnowflakeSupply>(std::move(name), std::move(terms), context);
    case Kind::kCode:
      return std::make_unique<CodeSupply>(std::move(name), std::move(terms), context);
  }
  std::unreachable();
}

Supply::Supply(std::string name, Terms terms, SupplyContext& context)
    : name_(std::move(name)), context_(context) {
  SetTerms(std::move(terms));
}

void Supply::SetTerms(Terms terms) {
  terms_ = std::move(terms);
  const std::optional<Numerals> spelling = terms_.settings.Spelling();
  spelling_ = spelling ? std::make_unique<Numerals>(*spelling) : nullptr;
}

Result<Filling> Supply::Fill(Order& order, BootTime now) {
  if (terms_.state != SequenceState::kActive) return CheckActive(name_, terms_).error();
  const std::optional<std::int64_t>& rate = terms_.settings.max_rate;
  const std::int64_t taken = order.taken;
  // An order that has begun may finish, and runs up a debt if need be.
  const std::int64_t wanted = rate && taken == 0 ? TRY(Ration(order, *rate, now)) : order.count - taken;
  const bool as_text = spelling_ && !order.WantsNumbers();
  if (as_text) TRY(order.ExpectText(spelling_->width(), context_.budget));

  order.timed = terms_.settings.snowflake() != nullptr;
  Result<Filling> filling = Take(order, wanted, now);
  issued_ += order.taken - taken;
  if (rate) throttle_.Spend(order.taken - taken);
  if (as_text && filling && *filling == Filling::kDone && order.text.empty()) Spell(order, *spelling_);
  return filling;
}

Result<std::int64_t> Supply::Ration(const Order& order, std::int64_t rate, BootTime now) {
  const std::int64_t allowance = throttle_.Allowance(rate, now);
  if (allowance >= (order.IsExact() ? order.count : 1)) return std::min(order.count, allowance);
  return Fail(
      ErrorCode::kThrottled, "{} is limited to {} IDs a second from each agent; {}", name_, rate,
      order.IsExact() && order.count > rate ? "ask for no more than that at once" : "try again shortly");
}

Result<void> Supply::Accept(const Ask* ask, const Answer& answer, BootTime now) {
  if (answer.terms && !Fits(*answer.terms)) {
    return Fail(ErrorCode::kUnavailable, "the allocator answered for an earlier sequence named {}", name_);
  }
  const bool terms_changed = answer.terms && answer.terms->version > terms_.version;
  if (terms_changed) SetTerms(*answer.terms);
  Result<void> taken = TakeLease(ask, answer, terms_changed, now);
  if (!IsActive()) DropAll();
  return taken;
}

void Supply::Close() {
  closed_ = true;
  DropAll();
}

Result<void> Supply::CheckIntegerFits() const {
  const std::int64_t max = terms_.settings.Max();
  if (max <= kJsSafeMax) return {};
  return Fail(ErrorCode::kWide,
              "IDs of {0} go up to {1}, and some clients round integers above {2}; use LPOP {0}", name_, max,
              kJsSafeMax);
}

}  // namespace idlease
