#include "allocator/core/health.h"

#include <algorithm>

#include "allocator/core/receipts.h"
#include "allocator/core/sequence_rules.h"
#include "allocator/core/suspects.h"
#include "allocator/core/worker_pool.h"
#include "common/core/enum_names.h"

namespace idlease {
namespace {

// These can stand for long, and must not hide what comes up meanwhile.
bool IsWarning(const Problem& problem) {
  return problem.code == "capacity_warning" || problem.code == "duplicates";
}

void AssessUniqueness(const std::string& name, const Sequence& sequence, WallTime now,
                      std::vector<Problem>& problems) {
  if (sequence.namesake) {
    const Result<void> apart = CheckApart(name, sequence, *sequence.namesake, now);
    problems.push_back(
        {"other_cluster", name,
         apart ? fmt::format(
                     "it can no longer repeat the IDs of an older cluster; run `idlease sequence resume {}`",
                     name)
               : apart.error().message});
  }
  for (const Suspect& suspect : sequence.suspects) {
    if (now - suspect.found_at < kSuspectWarning)
      problems.push_back({"duplicates", name,
                          DescribeSuspect(name, sequence, suspect).message + ". Check your data for them"});
  }
}

void AssessSequence(const Context& context, const Capacity& capacity, std::vector<Problem>& problems) {
  const std::string& name = capacity.name;
  const Sequence& sequence = context.witness.Find(KeyOf<Sequence>(name))->As<Sequence>();
  if (capacity.used_ratio >= 1) {
    if (sequence.terms.state == SequenceState::kActive)
      problems.push_back({"exhausted", name, Exhausted(name, sequence.terms.settings).message});
  } else if (capacity.level != Level::kOk) {
    problems.push_back({"capacity_" + NameOf(capacity.level), name,
                        fmt::format("{} used. Runs out: {}. See `idlease capacity {}`",
                                    FormatShare(capacity.used_ratio), DescribeEnd(capacity), name)});
  }
  if (capacity.free_workers.value_or(1) > 0 || sequence.terms.state != SequenceState::kActive) return;
  if (const WallTime until = context.witness.HeldUntil(name); until > context.Clocks().wall) {
    problems.push_back({"workers_held", name, HeldBack(name, until).message});
  } else {
    problems.push_back(
        {"no_worker", name,
         fmt::format("no worker ID is free for a new agent; see `idlease worker list {}`", name)});
  }
}

}  // namespace

std::vector<Problem> OwnProblems(const Context& context, const OtherClusters& others) {
  std::vector<Problem> problems = others.Problems();
  if (const Result<void> open = context.gate.Check(); !open) {
    problems.push_back(
        {"store_" + NameOf(context.gate.state()), context.config.address, open.error().message});
  }
  if (const Result<void>& synced = context.witness.last_sync(); !synced) {
    problems.push_back({"witness_failing", context.config.address, synced.error().message});
  }
  for (const auto& [key, alarm] : context.records.alarms()) {
    problems.push_back({"record_" + NameOf(alarm.code), key, alarm.message});
  }
  context.witness.ForEachSequence(
      [&, now = context.Clocks().wall](const std::string& name, const Sequence& sequence) {
        AssessUniqueness(name, sequence, now, problems);
      });
  return problems;
}

Task<Status> AssessCluster(Context& context, Fleet& fleet, Gauge& gauge, const OtherClusters& others) {
  // Reading raises any alarm that is due. If it fails, the witness's copies are the best there is.
  std::ignore = co_await Attempt(gauge.Refresh(std::nullopt));
  Fleet::Survey survey = co_await fleet.TakeSurvey();

  Status status{.store = {context.config.store_kind, context.gate.state()},
                .allocators = std::move(survey.list.allocators),
                .problems = OwnProblems(context, others),
                .cluster = ClusterId(context.KnownCluster()->As<Cluster>()),
                .copy_of = context.KnownCluster()->As<Cluster>().copy_of};
  for (Problem& problem : survey.problems) {
    if (std::ranges::count(status.problems, problem) == 0) status.problems.push_back(std::move(problem));
  }
  for (const AgentInfo& agent : survey.list.agents) {
    status.agents.live += agent.state == Presence::kLive ? 1 : 0;
    status.agents.stale += agent.state == Presence::kStale ? 1 : 0;
    if (agent.state != Presence::kLive) continue;
    if (agent.clock_alarm) status.problems.push_back({"clock_skew", agent.name, *agent.clock_alarm});
    if (agent.filter_alarm) status.problems.push_back({"no_filter", agent.name, *agent.filter_alarm});
    if (agent.cluster_alarm) status.problems.push_back({"mixed_clusters", agent.name, *agent.cluster_alarm});
  }
  context.witness.ForEachSequence([&](const std::string&, const Sequence& sequence) {
    const SequenceState state = sequence.terms.state;
    SequenceCounts& counts = status.sequences;
    ++(state == SequenceState::kActive   ? counts.active
       : state == SequenceState::kPaused ? counts.paused
                                         : counts.retired);
  });
  for (const Capacity& capacity : gauge.Known()) AssessSequence(context, capacity, status.problems);
  status.healthy = std::ranges::all_of(status.problems, IsWarning);
  co_return status;
}

}  // namespace idlease
