#pragma once

#include "allocator/core/leasing/ledger_pager.h"
#include "allocator/core/leasing/worker_pool.h"
#include "allocator/core/rollback/other_clusters.h"
#include "common/base/histogram.h"

namespace idlease {

// Answers an agent's exchange.
class Leasing {
 public:
  struct Figures {
    std::uint64_t blocks = 0;
    std::uint64_t workers = 0;
    std::map<ErrorCode, std::uint64_t> refusals;
    Histogram durations;
  };

  Leasing(Context& context, LedgerPager& pager, const OtherClusters& others)
      : context_(context), pager_(pager), others_(others), pool_(context) {}

  // `exchange` must have passed CheckExchange.
  Task<ExchangeReply> Serve(const Exchange& exchange, const TokenInfo& token);

  const Figures& figures() const { return figures_; }

 private:
  enum class Which { kAll, kWithSuspects };

  // Adds an answer for each reported sequence whose terms are newer than the agent's.
  void NoteNewTerms(const Exchange& exchange, const TokenInfo& token, Which which,
                    ExchangeReply& reply) const;
  void AttachTerms(const Exchange& exchange, const TokenInfo& token, ExchangeReply& reply) const;
  void Count(const Answer& answer, BootTime began);
  Task<> Grant(const Exchange& exchange, const Ask& ask, Answer& answer);
  Task<> GrantWorker(const Exchange& exchange, const Ask& ask, const Sequence& sequence, Answer& answer);
  // The one place where a lease enters an answer.
  template <typename T>
  void Deliver(const Exchange& exchange, const Key& key, const Confirmed<T>& lease, std::optional<T>& to,
               Answer& answer);
  // Null too if the token may not see it.
  const Sequence* FindSequence(std::string_view name, const TokenInfo& token) const;

  Context& context_;
  LedgerPager& pager_;
  const OtherClusters& others_;
  WorkerPool pool_;
  Figures figures_;
};

Result<void> CheckExchange(const Exchange& exchange);

}  // namespace idlease
