#include "common/api/problem.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <tuple>

#include "common/ids/capacity.h"

namespace idlease {
namespace {

enum class Gravity { kStopsAllocator, kProblem, kWarning };

// What becomes of a next step at the end of the account of what happened.
enum class OwnStep { kLeadsRemedy, kStaysInAccount, kIsOutOfDate };

struct ProblemKind {
  std::string_view code;
  Gravity gravity;
  std::string_view effect;
  std::string_view remedy;  // {0} stands for the subject.
  OwnStep own_step = OwnStep::kLeadsRemedy;
};

constexpr std::string_view kLeasesNothing =
    "this allocator leases nothing, so an agent that reaches no other serves only what it holds";
constexpr std::string_view kRecover = "run `idlease recover`, with an --allocator for every allocator";
constexpr std::string_view kWait = "wait a few seconds, and run `idlease status` again";
constexpr std::string_view kNoRecord =
    "nothing is leased from this record, so its callers may be refused once their agents run dry";
constexpr std::string_view kFillingUp = "they are served until it runs out, and refused from then on";
constexpr std::string_view kSeeCapacity =
    "run `idlease capacity {0}`, and see \"Running out\" in docs/runbooks.md";
constexpr std::string_view kReadAgentLog = "run `journalctl -u idlease-agent` on the agent's host";

// In the order that they are shown. Each code has its place in docs/runbooks.md.
constexpr auto kKinds = std::to_array<ProblemKind>({
    {"store_frozen", Gravity::kStopsAllocator, kLeasesNothing, kRecover},
    {"store_missing", Gravity::kStopsAllocator, kLeasesNothing, kRecover},
    {"store_damaged", Gravity::kStopsAllocator, kLeasesNothing, kRecover},
    {"store_copied", Gravity::kStopsAllocator, kLeasesNothing, kRecover},
    {"store_unvouched", Gravity::kStopsAllocator, kLeasesNothing, kRecover},
    {"store_sealed", Gravity::kStopsAllocator, kLeasesNothing,
     "run `idlease restore FILE` against the new cluster"},
    {"store_connecting", Gravity::kStopsAllocator, kLeasesNothing,
     "put that right, and leasing resumes by itself. `systemctl status zookeeper` shows how each server is. "
     "Do not restart the agents, which would lose what they hold",
     OwnStep::kStaysInAccount},  // It has a cause, and perhaps a step, for each server.
    {"witness_failing", Gravity::kStopsAllocator, kLeasesNothing,
     "run `df -h` on that allocator's host, and free the disk of its --state-dir. Leasing resumes by itself"},
    {"store_checking", Gravity::kStopsAllocator, kLeasesNothing, kWait},
    {"store_waiting", Gravity::kStopsAllocator, kLeasesNothing, kWait},
    {"record_missing", Gravity::kProblem, kNoRecord, kRecover},
    {"record_damaged", Gravity::kProblem, kNoRecord, kRecover},
    {"other_cluster", Gravity::kProblem, "they are served only from what that agent holds",
     "`idlease sequence list` shows any sequence that was paused for it"},
    {"mixed_clusters", Gravity::kProblem,
     "an agent that has served one cluster keeps to it; any other refuses them until this is corrected",
     "then run `systemctl restart idlease-agent` on the agent's host"},
    {"unknown_agent", Gravity::kProblem, "that agent gets no lease, and refuses them once it runs dry",
     "`journalctl -u idlease-agent` shows no_allocator on its host"},
    {"exhausted", Gravity::kProblem, "each agent serves what it still holds, and then refuses them",
     kSeeCapacity},
    {"workers_held", Gravity::kProblem,
     "an agent without a worker ID refuses them until then, as does any whose worker ID ends sooner",
     "run `idlease recover --hold-workers 0s` once every agent from before the recovery has stopped"},
    {"no_worker", Gravity::kProblem,
     "an agent that has a worker ID serves them; any other refuses them until one is free",
     "run `idlease worker list {0}`, which shows when each is free"},
    {"id_clock_ahead", Gravity::kProblem, "", kReadAgentLog},
    {"clock_skew", Gravity::kProblem,
     "the agent serves on, but refuses any Snowflake sequence that it has no worker ID for yet, until the "
     "clocks agree",
     "`timedatectl` shows it, on each of the two hosts"},
    {"no_filter", Gravity::kProblem,
     "the agent refuses that code sequence until a few seconds after it has the file",
     "`idlease sequence show NAME` names the filter to copy into the agent's --filter-dir"},
    {"no_allocator", Gravity::kProblem, "the agent serves only what it holds",
     "check the network between the agent and the allocators, with `journalctl -u idlease-agent` on its "
     "host. Do not restart the agent, which would lose what it holds"},
    {"refusing", Gravity::kProblem, "they are refused now, and until that is put right", kReadAgentLog},
    {"no_lease", Gravity::kProblem, "the agent serves only what it holds of this sequence", kReadAgentLog},
    {"capacity_emergency", Gravity::kProblem, kFillingUp, kSeeCapacity},
    {"capacity_critical", Gravity::kProblem, kFillingUp, kSeeCapacity},
    {"duplicates", Gravity::kWarning, "they are served, but some may have been given the same ID",
     "check your data for them; `idlease whois {0} ID` tests one"},
    {"sequence_lost", Gravity::kWarning,
     "they are refused, once their agent has used what it holds, until it is created again",
     "run `idlease sequence create {0} --start N` with its old settings, and with N far above that. If you "
     "do not need it, retire it afterwards"},
    {"allocator_silent", Gravity::kWarning, "they are served as long as their agents reach another allocator",
     "run `systemctl status idlease-allocator` on its host. If it is gone for good, find it in `idlease "
     "allocator list`, and run `idlease allocator retire ID`"},
    {"agent_silent", Gravity::kWarning, "an agent that is down serves nobody",
     "run `systemctl status idlease-agent` on its host. If the host is gone for good, this passes within an "
     "hour"},
    {"no_agents", Gravity::kWarning, "nobody serves them until an agent starts",
     "run `systemctl start idlease-agent` on each host that needs IDs"},
    {"paused", Gravity::kWarning, "they are refused until it is resumed",
     "run `idlease sequence resume {0}` when it should serve again"},
    {"refused_lately", Gravity::kWarning, "they are served again",
     "if it happens again, run `journalctl -u idlease-agent` on the agent's host", OwnStep::kIsOutOfDate},
    {"slow_allocator", Gravity::kWarning,
     "they are served, but one who has to wait for a lease may be refused",
     "run `idlease status`, and check the load on the allocators, on ZooKeeper's disks and on the network"},
    {"too_many_agents", Gravity::kWarning,
     "they are served, but `status` and `agent list` leave the other agents out",
     "start another `idlease-allocator`, and add it to the agents' --allocator"},
    {"capacity_warning", Gravity::kWarning, kFillingUp, kSeeCapacity},
});

// A newer release may have other codes.
const ProblemKind* FindKind(std::string_view code) {
  return std::ranges::find(kKinds, code, &ProblemKind::code);
}

std::string WithFirst(std::string text, int (*change_case)(int)) {
  if (!text.empty()) text[0] = static_cast<char>(change_case(static_cast<unsigned char>(text[0])));
  return text;
}

// Splits a message before the first clause that tells the reader what to do.
std::pair<std::string, std::string> SplitNextStep(std::string_view message) {
  static constexpr auto kOpenings =
      std::to_array<std::string_view>({"check ", "copy ", "correct ", "if ", "move ", "put ", "restore ",
                                       "run ", "see ", "start ", "upgrade "});
  for (std::size_t at = 0; at + 2 < message.size(); ++at) {
    if ((message[at] != ';' && message[at] != '.') || message[at + 1] != ' ') continue;
    std::string rest = WithFirst(std::string(message.substr(at + 2)), std::tolower);
    if (std::ranges::any_of(kOpenings, [&](std::string_view opening) { return rest.starts_with(opening); }))
      return {std::string(message.substr(0, at)), std::move(rest)};
  }
  return {std::string(message), ""};
}

}  // namespace

Problem Diagnose(std::string code, std::string subject, std::string_view account, std::string effect) {
  static constexpr ProblemKind kUnknown{"", Gravity::kProblem, "they may be refused",
                                        "look the code up in docs/runbooks.md"};
  const ProblemKind& kind = FindKind(code) != kKinds.end() ? *FindKind(code) : kUnknown;
  auto [happened, remedy] = kind.own_step == OwnStep::kStaysInAccount
                                ? std::pair(std::string(account), std::string())
                                : SplitNextStep(account);
  // Whoever reads a problem has run `idlease status` already.
  if (kind.own_step == OwnStep::kIsOutOfDate || remedy == "see `idlease status`") remedy.clear();
  if (!remedy.contains('`')) {
    const std::string usual = fmt::format(fmt::runtime(kind.remedy), subject);
    remedy = remedy.empty() ? usual : remedy + ". " + WithFirst(usual, std::toupper);
  }
  Problem problem{.code = std::move(code),
                  .subject = std::move(subject),
                  .happened = std::move(happened),
                  .remedy = std::move(remedy),
                  .warning = kind.gravity == Gravity::kWarning};
  SetEffect(problem, effect.empty() ? std::string(kind.effect) : std::move(effect));
  return problem;
}

void SetEffect(Problem& problem, std::string effect) {
  problem.message = fmt::format("{}. For callers: {}. {}", problem.happened.value_or(""), effect,
                                WithFirst(problem.remedy.value_or(""), std::toupper));
  problem.effect = std::move(effect);
}

bool StopsAllocator(const Problem& problem) {
  const ProblemKind* kind = FindKind(problem.code);
  return kind != kKinds.end() && kind->gravity == Gravity::kStopsAllocator;
}

void SortProblems(std::vector<Problem>& problems) {
  std::ranges::sort(problems, {}, [](const Problem& problem) {
    return std::tuple(problem.warning, FindKind(problem.code), std::string_view(problem.subject),
                      std::string_view(problem.message));
  });
}

Failure IdClockAhead(Duration lead) {
  return Fail(
      ErrorCode::kClockSkew,
      "the clocks of this agent's host and of the allocator were set back together, and IDs never go "
      "back, so the agent's are {} ahead of both. If the clocks are right now, run `systemctl restart "
      "idlease-agent` on its host; its next IDs will sort before those that it made meanwhile",
      FormatRoughly(lead));
}

Problem DiagnoseIdClock(std::string agent, Duration lead) {
  // The ID clock sheds its lead by running at half speed.
  return Diagnose(
      "id_clock_ahead", std::move(agent), IdClockAhead(lead).message,
      fmt::format("for the next {}, its Snowflake IDs carry times in the future, and it refuses any "
                  "Snowflake sequence that it has no worker ID for yet",
                  FormatRoughly(2 * lead)));
}

}  // namespace idlease
