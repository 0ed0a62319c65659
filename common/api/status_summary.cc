#include "common/api/status_summary.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <span>
#include <utility>

#include "common/ids/capacity.h"

namespace idlease {
namespace {

bool IsLeasing(const AllocatorInfo& allocator, const std::vector<Problem>& problems) {
  return allocator.state == Presence::kLive && std::ranges::none_of(problems, [&](const Problem& problem) {
           return problem.subject == allocator.address && StopsAllocator(problem);
         });
}

bool IsLeasing(const Status& status) {
  return std::ranges::any_of(status.allocators, [&](const AllocatorInfo& allocator) {
    return allocator.store && IsLeasing(allocator, status.problems);
  });
}

std::string EffectOfStop(const Status& status) {
  if (IsLeasing(status)) return "they are served as long as their agents reach an allocator that is leasing";
  const bool asked_all = std::ranges::none_of(status.allocators, [](const AllocatorInfo& allocator) {
    return allocator.unknown || (!allocator.store && allocator.state == Presence::kLive);
  });
  return (asked_all ? "until leasing resumes, " : "unless an allocator that was not asked is leasing, ") +
         EffectOfNoLease(status.first_dry);
}

Failure ExplainNoStatus(const std::vector<StatusReply>& replies) {
  std::vector<std::string> causes;
  for (const StatusReply& reply : replies) {
    if (!reply.status.Is(ErrorCode::kUnreachable)) return reply.status.error();
    causes.push_back(reply.status.error().message);
  }
  return Fail(
      ErrorCode::kUnreachable,
      "{}. If no allocator is running, agents serve only what they hold, and each one's log names its "
      "first sequence to run dry. Check --allocator, and run `systemctl status idlease-allocator` on "
      "each allocator's host. Do not restart the agents",
      Join(causes, "; "));
}

// Release 0.1.0 does not say which of the allocators it is, and gives each problem as one text.
void Complete(Status& status, const std::string& address) {
  for (AllocatorInfo& allocator : status.allocators) {
    if (!status.cluster && (allocator.address == address || status.allocators.size() == 1))
      allocator.store = status.store.state;
  }
  for (Problem& problem : status.problems) {
    if (!problem.happened) problem = Diagnose(problem.code, problem.subject, problem.message);
  }
}

// An allocator's word on itself beats what the others have read of it.
void AddView(Status& merged, Status view) {
  for (AllocatorInfo& allocator : view.allocators) {
    if (!allocator.store) continue;
    std::erase_if(merged.allocators, [&](const AllocatorInfo& known) {
      return known.id == allocator.id || (!known.store && known.address == allocator.address);
    });
    merged.allocators.push_back(std::move(allocator));
  }
  std::set<std::pair<std::string, std::string>> told;
  for (const Problem& problem : merged.problems) told.emplace(problem.code, problem.subject);
  for (Problem& problem : view.problems) {
    if (!told.contains({problem.code, problem.subject})) merged.problems.push_back(std::move(problem));
  }
  if (view.first_dry && (!merged.first_dry || view.first_dry->lasts < merged.first_dry->lasts))
    merged.first_dry = std::move(view.first_dry);
}

// An allocator's own address need not be the one that it is asked at. But if no more are missing than were
// asked in vain, they are taken to be the same.
void NoteUnanswered(Status& merged, std::vector<Problem> unanswered) {
  std::set<std::string> accounted_for;
  const bool are_the_same = std::cmp_less_equal(
      std::ranges::count_if(merged.allocators, [](const AllocatorInfo& info) { return !info.store; }),
      unanswered.size());
  for (AllocatorInfo& allocator : merged.allocators) {
    const bool is_silent =
        !allocator.store &&
        (are_the_same || std::ranges::contains(unanswered, allocator.address, &Problem::subject));
    if (is_silent) {
      allocator.state = std::max(allocator.state, Presence::kStale);
      allocator.unknown = false;
    }
    if (is_silent || allocator.store) accounted_for.insert(allocator.address);
  }
  std::erase_if(merged.problems, [&](const Problem& problem) {
    return problem.code == "allocator_silent" && accounted_for.contains(problem.subject);
  });
  merged.problems.append_range(unanswered | std::views::as_rvalue);
}

}  // namespace

std::string DescribeFirstDry(const FirstDry& dry) {
  return fmt::format("{}, on {}, {}", dry.sequence, dry.agent,
                     dry.lasts < 1s ? "now" : "in " + FormatRoughly(dry.lasts));
}

std::optional<FirstDry> FirstDryOf(const std::string& agent, const std::optional<Runway>& runway) {
  return runway ? std::optional(FirstDry{*runway, agent}) : std::nullopt;
}

std::string EffectOfNoLease(const std::optional<FirstDry>& dry) {
  return "they are served only from what their agent holds" +
         (dry ? ". First to run dry: " + DescribeFirstDry(*dry) : "");
}

void Conclude(Status& status) {
  for (Problem& problem : status.problems) {
    if (problem.happened && StopsAllocator(problem)) SetEffect(problem, EffectOfStop(status));
    // Every start passes through these, and they harm nobody while another allocator is leasing.
    if (problem.code == "store_checking" || problem.code == "store_waiting")
      problem.warning = IsLeasing(status);
  }
  SortProblems(status.problems);
  status.healthy = std::ranges::all_of(status.problems, &Problem::warning);
}

Result<Status> MergeStatuses(std::vector<StatusReply> replies) {
  std::vector<StatusReply*> answered;
  std::vector<Problem> unanswered;
  for (StatusReply& reply : replies) {
    if (reply.status) {
      Complete(*reply.status, reply.address);
      answered.push_back(&reply);
    } else {
      unanswered.push_back(Diagnose("allocator_silent", reply.address, reply.status.error().message));
    }
  }
  if (answered.empty()) return ExplainNoStatus(replies);

  // The counts are those of the allocator that knows most.
  std::iter_swap(answered.begin(), std::ranges::max_element(answered, {}, [](const StatusReply* reply) {
                   return std::pair(reply->status->store.state == StoreState::kServing,
                                    reply->status->agents.live);
                 }));
  Status merged = *std::move(answered[0]->status);
  const bool is_leasing = IsLeasing(merged);
  for (StatusReply* reply : std::span(answered).subspan(1)) {
    Status& view = *reply->status;
    if (view.cluster && merged.cluster && view.cluster != merged.cluster) {
      merged.problems.push_back(Diagnose(
          "mixed_clusters", reply->address,
          fmt::format("this allocator is of the cluster {}, and the rest of this status is of {}; correct "
                      "the --allocator of this command, and run `idlease status` for each cluster",
                      *view.cluster, *merged.cluster),
          "an agent that is given both keeps to the one that it has served, or else refuses them"));
      continue;
    }
    if (is_leasing && !IsLeasing(view)) view.first_dry.reset();  // Its agents can turn to another.
    AddView(merged, std::move(view));
  }
  NoteUnanswered(merged, std::move(unanswered));
  std::ranges::sort(merged.allocators, {}, &AllocatorInfo::address);
  Conclude(merged);
  return merged;
}

}  // namespace idlease
