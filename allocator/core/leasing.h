#pragma once

#include "allocator/core/ledgers.h"
#include "allocator/core/other_clusters.h"
#include "allocator/core/worker_pool.h"
#include "common/core/histogram.h"

namespace idlease {

// Answers an agent's exchange.
class Leasing {
 public:
  struct Figures {
    std::uint64_t blocks = 0;
    std::uint64_t workers = 0;
    std::map<Code, std::uint64_t> refusals;
    Histogram durations;
  };

  Leasing(Context& context, Catalog& catalog, Ledgers& ledgers, const OtherClusters& others)
      : context_(context), catalog_(catalog), ledgers_(ledgers), others_(others), pool_(context, catalog) {}

  // `exchange` must have passed CheckExchange.
  Task<ExchangeReply> Serve(const Exchange& exchange, const TokenInfo& token);

  const Figures& figures() const { return figures_; }

 private:
  void Count(const Answer& answer, BootTime began);
  Task<> Grant(const Exchange& exchange, const Ask& ask, Answer& answer);
  Task<> GrantWorker(const Exchange& exchange, const Ask& ask, const Sequence& sequence, Answer& answer);
  // The one place where a grant enters an answer.
  template <typename T>
  void Deliver(const Exchange& exchange, const Key& key, const Confirmed<T>& grant, std::optional<T>& to,
               Answer& answer);
  // Null too if the token may not see it.
  const Sequence* FindSequence(std::string_view name, const TokenInfo& token) const;

  Context& context_;
  Catalog& catalog_;
  Ledgers& ledgers_;
  const OtherClusters& others_;
  WorkerPool pool_;
  Figures figures_;
};

Result<void> CheckExchange(const Exchange& exchange);

}  // namespace idlease
