#include "tests/simulation/status_check.h"

#include <utility>

namespace idlease::sim {
namespace {

constexpr Micros kToldWithin = 15s;
// A message that the faults delayed or repeated arrives within this long, and passes for a sign of life.
constexpr Micros kLastEcho = 8s;
// For that, and then for a dead allocator's note to go stale.
constexpr Micros kQuietWithin = kLastEcho + kPublishInterval + kStaleAfter + 2 * kClockTolerance;

// With no fault, a refusal is reported after at most a lost exchange, a pause and a report's interval.
constexpr Micros kLook = 1s;
constexpr int kLooksToReport = (kExchangeTimeout + kMaxBackoff + kReportInterval) / kLook + 2;
// The cause may have changed just before that look, so only a second silence, this much later, counts.
constexpr int kLooksToRecheck = 2 * kReportInterval / kLook;

bool Names(const Status& status, std::string_view code, std::string_view subject) {
  return std::ranges::any_of(status.problems, [&](const Problem& problem) {
    return problem.code == code && problem.subject.contains(subject);
  });
}

bool TellsOfAStop(const Status& status) { return std::ranges::any_of(status.problems, StopsAllocator); }

std::string Summary(const Result<Status>& status) {
  if (!status) return status.error().message;
  std::vector<std::string> problems;
  for (const Problem& problem : status->problems)
    problems.push_back(
        fmt::format("{} ({}): {}", problem.code, problem.subject, problem.happened.value_or("")));
  return problems.empty() ? "nothing" : Join(problems, "; ");
}

}  // namespace

StatusCheck::StatusCheck(ScenarioContext& context)
    : context_(context),
      world_(context.world),
      timeline_(context.timeline),
      refused_for_(context.load->callers().size()),
      unexplained_(refused_for_.size()) {
  Watch();
}

void StatusCheck::Watch() {
  if (finished_) return;
  std::uint64_t lives = 0;
  for (const Process& process : world_.allocators) lives += process.life();
  for (const Process& process : world_.agents) lives += process.life();
  const bool is_calm =
      std::exchange(lives_, lives) == lives && context_.injector.calm_since() <= timeline_.now() - kLook;
  for (std::size_t i = 0; i < refused_for_.size(); ++i) {
    const Load::Caller& caller = context_.load->callers()[i];
    const ErrorCode code = caller.last_refusal;
    const bool is_refused =
        caller.refused_at > std::max(caller.served_at, timeline_.now() - 2 * kCallerDeadline) &&
        (code == ErrorCode::kUnavailable || code == ErrorCode::kExhausted || code == ErrorCode::kPaused);
    const bool counts = is_calm && is_refused && caller.agent.alive() && !caller.agent.IsCutOff();
    refused_for_[i] = counts ? refused_for_[i] + 1 : 0;
    if (refused_for_[i] == 0) unexplained_[i] = 0;
    if (refused_for_[i] == kLooksToReport ||
        (refused_for_[i] == kLooksToReport + kLooksToRecheck && unexplained_[i] != 0))
      ExpectExplained(i);
  }
  timeline_.After(kLook, [this] { Watch(); });
}

void StatusCheck::ExpectExplained(std::size_t caller) {
  world_.GatherStatus([this, caller](const Result<Status>& status) {
    const std::string& sequence = context_.load->callers()[caller].sequence;
    const auto explains = [&](const Problem& problem) {
      return problem.subject == sequence || StopsAllocator(problem) || problem.code == "allocator_silent" ||
             problem.code == "other_cluster";
    };
    if (!status || std::ranges::any_of(status->problems, explains)) return;
    if (std::exchange(unexplained_[caller], 1) != 0)
      context_.checker.Report(
          fmt::format("callers of {} are refused, and status says {}", sequence, Summary(status)));
  });
}

void StatusCheck::Finish() {
  finished_ = true;
  context_.load->Stop();
  if (!ExpectNothingUntrue()) return;
  world_.RunFor(4 *
                kMinBackoff);  // The operator's last changes may have been waiting for an allocator to open.
  if (world_.Draw(0, kSnowflake)) MakeLastingFault();
}

bool StatusCheck::ExpectNothingUntrue() {
  for (const Micros end = timeline_.now() + kQuietWithin; !context_.checker.violation();
       world_.RunFor(kLook)) {
    for (AgentNode& agent : world_.agents) {
      if (agent.alive() && agent.core().identity().name != agent.name()) agent.Kill();  // It is a clone.
      agent.Start();
    }
    Result<Status> status = world_.GatherStatus();
    if (status) std::erase_if(status->problems, [&](const Problem& problem) { return IsTrue(problem); });
    if (status && status->problems.empty() && status->allocators.size() == world_.allocators.size())
      return AllServe();
    if (timeline_.now() >= end) {
      context_.checker.Report(fmt::format("nothing is wrong, and status lists {} and says {}",
                                          Count(status ? status->allocators.size() : 0, "allocator"),
                                          Summary(status)));
    }
  }
  return false;
}

// By what the store, the processes and the callers show.
bool StatusCheck::IsTrue(const Problem& problem) {
  const std::string& code = problem.code;
  if (StopsAllocator(problem)) return !AllServe();
  if (code == "record_missing") return !world_.store.Peek(problem.subject);
  if (code == "sequence_lost") return !world_.store.Peek(KeyOf<Sequence>(problem.subject));
  if (code == "refused_lately" || code == "refusing") {
    const bool was_refused = std::ranges::any_of(context_.load->callers(), [&](const Load::Caller& caller) {
      return caller.sequence == problem.subject &&
             caller.refused_at >= std::max(0us, timeline_.now() - kToldWithin);
    });
    if (was_refused) return true;
  }
  const RecordPtr record = world_.store.Peek(KeyOf<Sequence>(problem.subject));
  if (code == "no_lease" || code == "no_worker" || code == "workers_held")
    return !record || !AllServe() || (problem.subject == kSnowflake && AreWorkerIdsScarce());

  // It was so before the store lost it.
  if (!record) return code == "exhausted" || code == "paused" || code.starts_with("capacity_");
  const Sequence& sequence = record->As<Sequence>();
  const CounterSettings* counter = sequence.terms.settings.counter();
  if (code == "exhausted") return counter != nullptr && counter->CountAbove(sequence.leased_through) == 0;
  if (code == "paused") return sequence.terms.state == SequenceState::kPaused;
  if (code == "duplicates") return !sequence.suspects.empty();
  if (code == "other_cluster") return sequence.namesake.has_value();
  return code.starts_with("capacity_") && counter != nullptr;  // A forecast is neither true nor false yet.
}

bool StatusCheck::AreWorkerIdsScarce() const {
  const RecordPtr cluster = world_.store.Peek(kClusterKey);
  const RecordPtr record = world_.store.Peek(KeyOf<Sequence>(kSnowflake));
  if (!cluster || !record) return true;
  const Sequence& sequence = record->As<Sequence>();
  const WallTime lately = kStart + std::chrono::floor<Duration>(timeline_.now()) - kClockTolerance;
  const auto is_taken = [&](const WorkerListing& listing) {
    const RecordPtr worker = world_.store.Peek(WorkerKey(kSnowflake, listing.slot));
    return !worker || worker->As<Worker>().ceiling > lately;
  };
  return HeldUntil(cluster->As<Cluster>(), sequence) > lately ||
         std::cmp_equal(std::ranges::count_if(sequence.workers, is_taken), context_.pool);
}

bool StatusCheck::AllServe() {
  return std::ranges::all_of(world_.allocators,
                             [](AllocatorNode& node) { return node.alive() && node.core().Ready(); });
}

// Those that take many seconds to show are rare, to keep a seed cheap.
void StatusCheck::MakeLastingFault() {
  AgentNode& agent = world_.agents[0];
  const auto expect = [&](std::string_view fault, std::string_view code, std::string_view subject) {
    // A receipt that comes late may yet freeze the store, which then says all.
    ExpectTold(fault,
               [&](const Status& status) { return Names(status, code, subject) || TellsOfAStop(status); });
  };
  const int lot = context_.random.Between(0, 31);
  if (lot == 0) {
    agent.Kill();
    // A restart may still be due from an earlier crash.
    ExpectTold("a dead agent", [&](const Status& status) {
      return Names(status, "agent_silent", agent.name()) || TellsOfAStop(status) || agent.alive();
    });
  } else if (lot == 1) {
    agent.LoseReplies();
    expect("an agent that gets no reply", "no_allocator", agent.name());
  } else if (lot == 2) {
    const auto step_all = [&](Duration step) {
      for (Process& process : world_.allocators) process.SetClock(process.skew() + step);
      for (Process& process : world_.agents) process.SetClock(process.skew() + step);
    };
    context_.checker.ExcuseTimes();
    step_all(8h);
    world_.RunFor(kExchangeTimeout + kMaxBackoff + kReportInterval);
    step_all(-8h);
    expect("clocks that were set back together", "id_clock_ahead", agent.name());
  } else if (lot < 6) {
    agent.identity.datacenter = 1;
    agent.Kill();
    agent.Start();
    std::ignore = world_.Draw(0, kSnowflake);
    ExpectTold("an agent whose datacenter does not fit", [&](const Status& status) {
      return Names(status, "refusing", kSnowflake) || Names(status, "paused", kSnowflake) ||
             TellsOfAStop(status);
    });
  } else if (lot < 14) {
    if (world_.Change({.name = kSnowflake, .state = SequenceState::kPaused}))
      expect("a pause", "paused", kSnowflake);
  } else if (lot < 24 && world_.allocators.size() > 1) {
    world_.allocators[0].Kill();
    ExpectTold("a dead allocator", [&](const Status& status) {
      return Names(status, "allocator_silent", world_.allocators[0].name()) || world_.allocators[0].alive();
    });
  } else {
    for (AllocatorNode& allocator : world_.allocators) allocator.CutFromStore(1h);
    ExpectTold("a store that nobody reaches", [&](const Status& status) {
      const auto is_cut_off = [](const AllocatorInfo& info) {
        return info.state == Presence::kLive && info.store == StoreState::kConnecting;
      };
      return !status.healthy && status.first_dry &&
             std::cmp_equal(std::ranges::count_if(status.allocators, is_cut_off), world_.allocators.size());
    });
  }
}

void StatusCheck::ExpectTold(std::string_view fault, const Test& tells) {
  timeline_.Trace("status must now tell of {}", fault);
  const Micros end = std::max(timeline_.now(), context_.injector.calm_since() + kLastEcho) + kToldWithin;
  for (Micros pause = 10ms; !context_.checker.violation(); pause = std::min(10 * pause, kLook)) {
    const Result<Status> status = world_.GatherStatus();
    if (status && tells(*status)) return;
    if (timeline_.now() >= end)
      context_.checker.Report(fmt::format("status does not tell of {}; it says {}", fault, Summary(status)));
    world_.RunFor(std::min(pause, end - timeline_.now()));
  }
}

}  // namespace idlease::sim
