#include "allocator/core/monitoring/health.h"

#include <algorithm>

#include "allocator/core/leasing/sequence_rules.h"
#include "allocator/core/leasing/worker_pool.h"
#include "allocator/core/monitoring/fleet_health.h"
#include "allocator/core/rollback/receipts.h"
#include "allocator/core/rollback/suspects.h"
#include "common/api/status_summary.h"
#include "common/base/enum_names.h"

namespace idlease {
namespace {

void AssessUniqueness(const std::string& name, const Sequence& sequence, WallTime now,
                      std::vector<Problem>& problems) {
  if (sequence.namesake) {
    const Result<void> apart = CheckApart(name, sequence, *sequence.namesake, now);
    problems.push_back(Diagnose(
        "other_cluster", name,
        apart ? fmt::format(
                    "it can no longer repeat the IDs of an older cluster; run `idlease sequence resume {}`",
                    name)
              : fmt::format("{}. Then run `idlease sequence resume {}`", apart.error().message, name),
        "it is paused, so they are refused until it is resumed"));
  }
  for (const Suspect& suspect : sequence.suspects) {
    if (now - suspect.found_at < kSuspectWarning)
      problems.push_back(Diagnose("duplicates", name, DescribeSuspect(name, sequence, suspect).message));
  }
}

void AssessSequence(const Context& context, const Capacity& capacity, std::vector<Problem>& problems) {
  const std::string& name = capacity.name;
  const Sequence& sequence = context.cache.Find(KeyOf<Sequence>(name))->As<Sequence>();
  if (sequence.terms.state == SequenceState::kPaused && !sequence.namesake)
    problems.push_back(Diagnose("paused", name, "an operator has paused it"));
  if (capacity.used_ratio >= 1) {
    if (sequence.terms.state == SequenceState::kActive)
      problems.push_back(Diagnose("exhausted", name, Exhausted(name, sequence.terms.settings).message));
  } else if (capacity.level != Level::kOk) {
    problems.push_back(Diagnose(
        "capacity_" + NameOf(capacity.level), name,
        fmt::format("{} used. Runs out: {}", FormatShare(capacity.used_ratio), DescribeEnd(capacity))));
  }
  if (capacity.free_workers.value_or(1) > 0 || sequence.terms.state != SequenceState::kActive) return;
  if (const WallTime until = context.cache.HeldUntil(name); until > context.Clocks().wall) {
    problems.push_back(Diagnose("workers_held", name, HeldBack(name, until).message));
  } else {
    problems.push_back(Diagnose("no_worker", name, "no worker ID is free for a new agent"));
  }
}

// The evidence of a freeze names records and revisions, so what it amounts to comes first.
std::string ExplainClosedGate(const Context& context, const std::string& reason) {
  if (context.gate.state() != StoreState::kFrozen || !reason.contains("the store went back")) return reason;
  return fmt::format(
      "{} has older data than before, as after a restore, and could lease the same IDs again. So {}",
      context.config.store_kind == "zookeeper" ? "ZooKeeper" : "the store", reason);
}

}  // namespace

std::vector<Problem> OwnProblems(const Context& context, const Fleet& fleet, const OtherClusters& others) {
  const std::string& address = context.config.address;
  std::vector<Problem> problems = others.Problems();
  if (const Result<void> open = context.gate.Check(); !open) {
    problems.push_back(Diagnose("store_" + NameOf(context.gate.state()), address,
                                ExplainClosedGate(context, open.error().message)));
  }
  if (const Result<void>& synced = context.witness.last_sync(); !synced)
    problems.push_back(Diagnose("witness_failing", address, synced.error().message));
  if (fleet.IsOverfull()) {
    problems.push_back(
        Diagnose("too_many_agents", address,
                 fmt::format("more agents report here than the {} that it can list", kMaxAgents)));
  }
  for (const auto& [key, alarm] : context.detector.alarms()) {
    const std::optional<std::int64_t> leased = context.witness.FindForgotten(key);
    problems.push_back(
        leased ? Diagnose("sequence_lost", SequenceOf(key),
                          fmt::format(
                              "no copy of this sequence survived a recovery. It had leased up to {} at least",
                              *leased))
               : Diagnose("record_" + NameOf(alarm.code), key, alarm.message));
  }
  context.cache.ForEachSequence(
      [&, now = context.Clocks().wall](const std::string& name, const Sequence& sequence) {
        AssessUniqueness(name, sequence, now, problems);
      });
  return problems;
}

Task<Status> AssessCluster(Context& context, Fleet& fleet, CapacityReport& capacity,
                           const OtherClusters& others) {
  // Reading raises any alarm that is due. If it fails, the cache is the best there is.
  std::ignore = co_await Attempt(capacity.Refresh(std::nullopt));
  Fleet::View view = co_await fleet.ReadView();

  Status status{.store = {context.config.store_kind, context.gate.state()},
                .problems = OwnProblems(context, fleet, others),
                .cluster = ClusterId(context.KnownCluster()->As<Cluster>()),
                .copy_of = context.KnownCluster()->As<Cluster>().copy_of};
  for (Problem& problem : view.problems) {
    if (!problem.happened) problem = Diagnose(problem.code, problem.subject, problem.message);  // Of 0.1.0.
    if (!std::ranges::contains(status.problems, problem)) status.problems.push_back(std::move(problem));
  }
  context.cache.ForEachSequence([&](const std::string&, const Sequence& sequence) {
    const SequenceState state = sequence.terms.state;
    SequenceCounts& counts = status.sequences;
    ++(state == SequenceState::kActive   ? counts.active
       : state == SequenceState::kPaused ? counts.paused
                                         : counts.retired);
  });
  for (const Capacity& capacity : capacity.Known()) AssessSequence(context, capacity, status.problems);
  AssessAllocators(context, std::move(view.list.allocators), status);
  AssessAgents(context, view.list.agents, status);
  Conclude(status);
  co_return status;
}

}  // namespace idlease
