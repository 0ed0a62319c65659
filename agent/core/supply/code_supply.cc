#include "agent/core/supply/code_supply.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace idlease {
namespace {

// The cipher is several times as fast on this many as on one.
constexpr std::int64_t kLeastBatch = 32;
constexpr std::int64_t kMostBatch = 256;
constexpr Duration kFilterPoll = 10ms;

}  // namespace

CodeSupply::CodeSupply(std::string name, Terms terms, SupplyContext& context)
    : BlockSupply(std::move(name), std::move(terms), context, kLeastBatch),
      permutation_(*this->terms().code_key, counter().max + 1) {
  SetFilters();
}

void CodeSupply::SetFilters() {
  static const auto kBuiltInOnly = std::make_shared<const WordFilter>("");
  words_ = code().blocklist.empty() ? kBuiltInOnly : std::make_shared<const WordFilter>(code().blocklist);
  taken_ = code().taken.empty() ? nullptr : context().filters.Need(code().taken);
}

Result<void> CodeSupply::CheckUsable() const {
  if (!taken_ || taken_->filter) return BlockSupply::CheckUsable();
  return Fail(ErrorCode::kUnavailable, "this agent lacks the filter of taken codes for {}: {}", name(),
              taken_->error ? taken_->error->message : "it is still loading");
}

Result<Filling> CodeSupply::Take(Order& order, std::int64_t wanted, BootTime now) {
  if (order.WantsNumbers()) return NotNumeric(name());
  if (taken_ && taken_->IsPending() && now < order.received_at + kCallerDeadline) {
    order.retry_at = now + kFilterPoll;
    return Filling::kLater;
  }
  TRY(CheckUsable());

  for (std::int64_t tried = 0; Ready() < wanted && pool().held() > 0;) {
    if (tried >= kTextIdsPerTurn) {
      if (!order.IsExact() && Ready() > 0) break;
      // Smaller orders could take these for ever. But near the end this one may be refused, and lose them.
      if (pool().held() >= wanted) Issue(order, Ready());
      order.retry_at = now;
      return Filling::kLater;
    }
    const Run run = Draw(std::clamp(wanted - Ready(), kLeastBatch, kMostBatch), now);
    Prepare(run);
    tried += run.count;
  }
  if (Ready() < (order.IsExact() ? wanted : 1)) return Shortfall(order, order.taken + Ready());
  Issue(order, std::min(wanted, Ready()));
  return Filling::kDone;
}

void CodeSupply::Issue(Order& order, std::int64_t count) {
  const std::size_t bytes = static_cast<std::size_t>(count) * code().length;
  order.text.append(ready_, issued_, bytes);
  order.taken += count;
  issued_ += bytes;
}

void CodeSupply::Prepare(const Run& run) {
  std::array<std::int64_t, kMostBatch> space;
  const std::span values(space.data(), static_cast<std::size_t>(run.count));
  std::iota(values.begin(), values.end(), run.first);
  permutation_.Apply(values);
  const TakenFilter* const taken = taken_ ? &*taken_->filter : nullptr;
  if (taken != nullptr) std::ranges::for_each(values, [&](std::int64_t value) { taken->Expect(value); });

  ready_.erase(0, std::exchange(issued_, 0));
  const std::size_t length = code().length;
  const std::size_t begin = ready_.size();
  ready_.resize(begin + values.size() * length);
  spelling()->Write(values, &ready_[begin]);
  for (std::size_t i = values.size(); i-- > 0;) {
    const std::size_t at = begin + i * length;
    if (words_->Blocks({&ready_[at], length}) || (taken != nullptr && taken->MayContain(values[i])))
      ready_.erase(at, length);
  }
}

Result<void> CodeSupply::TakeLease(const Ask* ask, const Answer& answer, bool terms_changed, BootTime now) {
  if (terms_changed) {
    ready_.resize(issued_);  // A new filter or floor may rule them out.
    SetFilters();
  }
  return BlockSupply::TakeLease(ask, answer, terms_changed, now);
}

void CodeSupply::DropAll() {
  ready_.resize(issued_);
  BlockSupply::DropAll();
}

bool CodeSupply::Fits(const Terms& other) const {
  return BlockSupply::Fits(other) && other.code_key == terms().code_key &&
         other.settings.code()->alphabet == code().alphabet && other.settings.code()->length == code().length;
}

}  // namespace idlease
