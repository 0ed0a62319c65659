#pragma once

#include "agent/core/supply/block_supply.h"
#include "common/ids/permutation.h"
#include "common/ids/word_filter.h"

namespace idlease {

// Turns the leased counter values into codes, and skips those that a filter rules out.
class CodeSupply final : public BlockSupply {
 public:
  CodeSupply(std::string name, Terms terms, SupplyContext& context);

  Result<void> CheckUsable() const override;
  bool CanServe(BootTime now) const override { return Ready() > 0 || BlockSupply::CanServe(now); }
  bool Fits(const Terms& other) const override;

 private:
  Result<Filling> Take(Order& order, std::int64_t wanted, BootTime now) override;
  Result<void> TakeLease(const Ask* ask, const Answer& answer, bool terms_changed, BootTime now) override;
  void DropAll() override;

  const CodeSettings& code() const { return *terms().settings.code(); }
  void SetFilters();
  std::int64_t Ready() const { return static_cast<std::int64_t>((ready_.size() - issued_) / code().length); }
  void Prepare(const Run& run);
  void Issue(Order& order, std::int64_t count);

  Permutation permutation_;
  std::shared_ptr<const WordFilter> words_;
  std::shared_ptr<const FilterLoad> taken_;  // Null if the sequence has none.
  // Codes that have passed the filters, from `issued_` on. They stay here while an order waits for a lease,
  // so a refusal loses none.
  std::string ready_;
  std::size_t issued_ = 0;
};

}  // namespace idlease
