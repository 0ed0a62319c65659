#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/core/access.h"
#include "agent/core/link/backoff.h"
#include "agent/core/link/cluster_check.h"
#include "agent/core/link/message_log.h"
#include "agent/core/link/name_lookups.h"
#include "agent/core/link/open_exchanges.h"
#include "agent/core/refusal_log.h"
#include "agent/core/supply/built_ins.h"
#include "agent/core/supply/supply.h"
#include "common/api/problem.h"
#include "common/base/histogram.h"

namespace idlease {

struct AgentConfig {
  AgentIdentity identity;
  std::vector<std::string> allocators{"allocator"};  // Their addresses.
  std::vector<std::string> preload;
  std::vector<AllowRule> allow;
  std::vector<Demand> demands;  // Those of the agent that this one replaces.
};

struct SequenceFigures {
  std::string_view name;
  std::int64_t issued = 0;
  std::optional<std::chrono::duration<double>> reserve;  // Empty unless it is leased and active.
  Duration wanted_reserve{};
};

// What an agent keeps for one sequence. It lasts as long as the agent.
struct SupplyEntry {
  std::unique_ptr<Supply> supply;
  Backoff backoff;
  BootTime due_at = kNever;  // Its place in the agenda.
  bool touched = false;
};

// One agent, whole but for its I/O. The shell brings it orders and replies, and sends what Poll returns.
class Agent {
 public:
  struct Outgoing {
    std::size_t allocator = 0;
    Exchange exchange;
    std::size_t connection = 0;  // Which of the connections to that allocator. An exchange that is still open
                                 // on it may be dropped.
  };

  struct Figures {
    std::map<ErrorCode, std::uint64_t> refusals;
    Histogram waits;
    Histogram leases;
    Duration clock_offset{};
  };

  Agent(AgentConfig config, std::uint64_t seed, Entropy entropy);
  Agent(const Agent&) = delete;

  // The one way that IDs are issued. False means wait: call again after the next reply, and at the order's
  // `retry_at` at the latest.
  Result<bool> Fill(Order& order, Now now);

  // When to call Poll and PollProbe. Ask again after any other call.
  BootTime WakeAt(BootTime now);
  // Each exchange needs one call of OnReply, with the serial of its ID, within kLateReplyLimit.
  std::optional<Outgoing> Poll(Now now);
  void OnReply(std::int64_t serial, const Result<ExchangeReply>& reply, Now now);

  // Probes go out beside those, one at a time to each allocator. Each needs one call of OnProbeReply, within
  // kExchangeTimeout.
  std::optional<Outgoing> PollProbe(Now now);
  void OnProbeReply(std::size_t allocator, const Result<ExchangeReply>& reply, Now now);

  // Forgets every lease without releasing any, and goes on as a new instance. It is for when the machine was
  // restored from a snapshot, since another restored copy may hold the same leases.
  void StartAfresh(std::string_view cause, BootTime now);
  // What the log should say of that, once.
  std::optional<std::string> TakeFreshStart() { return std::exchange(fresh_start_, std::nullopt); }

  // Stops issuing for good, and releases the worker IDs.
  void Leave();
  bool HasLeft() const { return stage_ == Stage::kLeft; }

  // Rises whenever IDs that were handed out, but not used yet, should be thrown away.
  std::uint64_t recalls() const { return recalls_; }

  const AgentIdentity& identity() const { return config_.identity; }
  const std::optional<ClusterIdentity>& cluster() const { return cluster_.chosen(); }
  Budget& budget() { return context_.budget; }
  FilterCache& filters() { return context_.filters; }

  Result<void> CheckReady(BootTime now) const;
  std::vector<Problem> Problems(BootTime now) const;
  const Figures& figures() const { return figures_; }
  Report DescribeHoldings() const;
  // In the order that they were first used.
  std::vector<SequenceFigures> MeasureSequences(BootTime now) const;

  // For a successor: the sequences that this agent can serve now.
  std::vector<Demand> Demands(BootTime now) const;
  // Fails until this agent can serve all that the one it replaces could.
  Result<void> CheckCanTakeOver(BootTime now) const;

 private:
  enum class Stage { kServing, kLeaving, kLeft };

  using Entry = SupplyEntry;

  // For an allocator to open, and for the agent to get its lease, once the allocator has listened long
  // enough.
  static constexpr Duration kOpeningGrace = 1s;

  Result<bool> Attempt(Order& order, Now now);
  Result<bool> FillUnknown(Order& order, Now now);
  Result<void> CheckConnected() const;
  Result<void> CheckCanServe(const std::string& name, BootTime now) const;
  Entry& Add(const std::string& name, const Terms& terms, BootTime now);
  Entry* Find(std::string_view name);
  void Touch(Entry& entry);
  Result<bool> Wait(Order& order, const Backoff& backoff, BootTime now) const;
  Failure Explain(std::string_view name, const Backoff& backoff) const;

  bool IsAllocatorOpening(BootTime now) const { return now < opens_at_ + kOpeningGrace; }
  BootTime ExchangeAt(BootTime now);
  Exchange NewExchange(Now now);
  // Whether the reply shows that this agent has a clone. It has then started afresh.
  bool NoticeClone(const ExchangeReply& reply, BootTime now);
  void GatherAsks(std::vector<Ask>& asks, BootTime now);
  void LookUpExpected();
  void Reconsider(const SentExchange& sent);
  void GiveUpWaiting(BootTime now);
  void TakeFailure(const Failure& failure, const SentExchange& sent, BootTime now);
  void TakeReadings(const ExchangeReply& reply, const SentExchange& sent, Now now);
  void TakeAnswers(const ExchangeReply& reply, const SentExchange& sent, BootTime now);
  void NoteFailure(Backoff& backoff, const Failure& error, BootTime sent_at, BootTime now);

  // A slow allocator's reply is overdue each time, and yet it comes.
  bool IsCutOff() const { return link_.error() && !(is_slow_ && open_.HasOverdue()); }
  std::optional<Runway> FindFirstDry(BootTime now) const;
  std::vector<Shortage> FindShortages(BootTime now) const;
  Outlook DescribeOutlook(BootTime now) const;

  AgentConfig config_;
  SupplyContext context_;
  BuiltIns built_ins_;
  Stage stage_ = Stage::kServing;
  std::uint64_t recalls_ = 0;

  std::map<std::string, Entry, std::less<>> entries_;
  std::vector<const Entry*> by_age_;

  std::vector<Entry*> touched_;  // Those whose place in the agenda may have changed.
  std::set<std::pair<BootTime, std::string>> agenda_;
  NameLookups lookups_;
  std::optional<std::string> scope_;  // The sequences that its token is limited to.

  std::size_t allocator_;
  ClusterCheck cluster_;
  Backoff link_;
  OpenExchanges open_;
  bool is_slow_ = false;                       // The last reply was overdue.
  std::map<std::size_t, std::string> probes_;  // The instance that sent each one in flight, by allocator.
  MessageLog messages_;
  std::optional<CloneReport> clone_report_;  // Until an allocator has stored it.
  BootTime checkpoint_at_;
  std::optional<std::string> fresh_start_;
  BootTime opens_at_;  // When an allocator that has just started will lease.
  BootTime tried_at_;  // When the last exchange failed.
  bool has_connected_ = false;
  BootTime report_at_;
  std::int64_t changes_ = 0;
  Figures figures_;
  RefusalLog refusals_;
};

}  // namespace idlease
