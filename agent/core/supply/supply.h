#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent/core/order.h"
#include "agent/core/supply/filter_cache.h"
#include "agent/core/supply/id_clock.h"
#include "agent/core/supply/pending_request.h"
#include "agent/core/supply/throttle.h"
#include "common/api/exchange.h"
#include "common/base/random.h"

namespace idlease {

enum class Filling {
  kDone,
  kLater,  // It will get more at the order's `retry_at`.
  kEmpty,  // It needs a lease.
};

// A clone is noticed by the next probe at the latest, so what was issued before that is not in doubt.
inline constexpr Duration kCheckpointInterval = 2 * kProbeInterval;

// What the supplies of one agent share.
struct SupplyContext {
  int datacenter = 0;
  IdClock clock;
  Random random;
  Entropy entropy;
  Budget budget;
  FilterCache filters;
};

// How much of a sequence an agent's callers have been drawing. An agent that takes over from it prefetches as
// if it had served all that itself.
struct Demand {
  std::string sequence;
  std::int64_t served = 0;
  std::int64_t per_window = 0;
  Duration uptime{};
};
BOOST_DESCRIBE_STRUCT(Demand, (), (sequence, served, per_window, uptime))

// For an order that wants numbers from a sequence that has none.
Failure NotNumeric(std::string_view name);

// An agent's leases for one sequence: it issues IDs from them, and says what to ask for next.
class Supply {
 public:
  static std::unique_ptr<Supply> For(std::string name, Terms terms, SupplyContext& context);
  virtual ~Supply() = default;

  // A refusal takes no ID, unless the order had waited with some already.
  Result<Filling> Fill(Order& order, BootTime now);
  // Fails if no lease would let it serve.
  virtual Result<void> CheckUsable() const { return {}; }
  virtual bool CanServe(BootTime now) const = 0;

  // How long its leases last at the recent rate.
  virtual std::chrono::duration<double> Reserve(BootTime now) const = 0;

  // When AddAsks may have something to ask.
  virtual BootTime DueAt(BootTime now) = 0;
  // Adds up to kMaxWorkersPerAgent + 1 of them.
  virtual void AddAsks(std::vector<Ask>& asks, BootTime now) = 0;
  // Takes an allocator's answer, and the ask that it answers, if there was one. Fails if the ask came to
  // nothing.
  Result<void> Accept(const Ask* ask, const Answer& answer, BootTime now);

  // Gives up all leases and takes no more.
  void Close();

  // Forgets all leases without releasing any, since a clone of this agent may be using them.
  virtual void Abandon() = 0;
  // Adds what it may have issued since the last checkpoint but one, and all that it still holds.
  virtual void AddExposures(std::vector<Exposure>& exposures, BootTime now) const = 0;
  virtual void Checkpoint(BootTime) {}

  // Whether `terms` still describe the same IDs. They do unless a lost sequence was created again.
  virtual bool Fits(const Terms& terms) const = 0;
  virtual Holding Describe() const = 0;
  virtual Demand DescribeDemand(BootTime now) const = 0;
  virtual void Inherit(const Demand& demand, BootTime now) = 0;

  const std::string& name() const { return name_; }
  const Terms& terms() const { return terms_; }
  std::int64_t issued() const { return issued_; }

 protected:
  Supply(std::string name, Terms terms, SupplyContext& context);

  bool IsActive() const { return !closed_ && terms_.state == SequenceState::kActive; }
  Result<void> CheckIntegerFits() const;
  SupplyContext& context() const { return context_; }
  // Null for decimal IDs.
  const Numerals* spelling() const { return spelling_.get(); }

  // Adds IDs to the order: the `wanted` that it lacks, or up to so many if it is not exact.
  virtual Result<Filling> Take(Order& order, std::int64_t wanted, BootTime now) = 0;
  // Called with `terms()` already up to date.
  virtual Result<void> TakeLease(const Ask* ask, const Answer& answer, bool terms_changed, BootTime now) = 0;
  virtual void DropAll() = 0;

 private:
  void SetTerms(Terms terms);
  Result<std::int64_t> Ration(const Order& order, std::int64_t rate, BootTime now);

  std::string name_;
  Terms terms_;
  SupplyContext& context_;
  std::unique_ptr<const Numerals> spelling_;
  Throttle throttle_;
  std::int64_t issued_ = 0;
  bool closed_ = false;
};

}  // namespace idlease
