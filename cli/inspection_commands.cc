// The commands that show the cluster, and who holds what.
#include <algorithm>

#include "cli/command.h"
#include "cli/table.h"
#include "common/api/events.h"
#include "common/api/leases.h"
#include "common/api/status_summary.h"
#include "common/io/host.h"

namespace idlease {
namespace {

std::string WorkerText(int datacenter, int worker) {
  return fmt::format("worker {}{}", worker,
                     datacenter > 0 ? fmt::format(" of datacenter {}", datacenter) : "");
}

std::string Extent(const LeaseInfo& lease) {
  if (lease.first && lease.last) return fmt::format("{} to {}", *lease.first, *lease.last);
  return fmt::format(
      "{} from {} until {}", WorkerText(lease.datacenter.value_or(0), lease.worker.value_or(0)),
      FormatTime(lease.from.value_or(WallTime())), FormatTime(lease.until.value_or(WallTime())));
}

std::string Health(const Status& status) {
  const auto warnings = static_cast<std::size_t>(std::ranges::count_if(status.problems, &Problem::warning));
  const std::string health = status.healthy ? "healthy" : Count(status.problems.size() - warnings, "problem");
  return warnings == 0 ? health : health + ", with " + Count(warnings, "warning");
}

std::string AllocatorLine(const AllocatorInfo& allocator) {
  if (allocator.unknown) return allocator.address + " not asked; name it with --allocator";
  const bool is_stopped = allocator.store.value_or(StoreState::kServing) != StoreState::kServing;
  return fmt::format("{} {}{}{}", allocator.address, NameOf(allocator.state),
                     is_stopped ? " but " + NameOf(*allocator.store) : "",
                     allocator.version.empty() ? "" : ", version " + allocator.version);
}

// Problems that differ only in their subjects, as of allocators that share a store, are shown as one.
std::string ProblemsText(const std::vector<Problem>& problems) {
  std::string text;
  for (auto next = problems.begin(); next != problems.end();) {
    const Problem& problem = *next;
    std::vector<std::string> subjects;
    for (; next != problems.end() && next->code == problem.code && next->message == problem.message; ++next)
      subjects.push_back(next->subject);
    Table table;
    table.Row("  what happened", problem.happened).Row("  for callers", problem.effect);
    table.Row("  what to do", problem.remedy);
    text += fmt::format("\n{} ({}){}\n{}", problem.code, Join(subjects, ", "),
                        problem.warning ? ", a warning" : "", table.Render());
  }
  return text;
}

std::string StatusScreen(const Status& status) {
  Table table;
  table.Row("health", Health(status));
  if (status.first_dry) table.Row("first dry", DescribeFirstDry(*status.first_dry));
  if (status.cluster)
    table.Row("cluster", *status.cluster + (status.copy_of ? ", a copy of " + *status.copy_of : ""));
  table.Row("store", fmt::format("{}, {}", status.store.kind, NameOf(status.store.state)));
  for (const AllocatorInfo& allocator : status.allocators) table.Row("allocator", AllocatorLine(allocator));
  table.Row("agents", fmt::format("{} live, {} stale", status.agents.live, status.agents.stale));
  const SequenceCounts& sequences = status.sequences;
  table.Row("sequences", fmt::format("{} active, {} paused, {} retired", sequences.active, sequences.paused,
                                     sequences.retired));
  return table.Render() + ProblemsText(status.problems);
}

Result<void> ShowStatus(Invocation& call) {
  const Status status = TRY(call.GatherStatus());
  if (!status.healthy) call.MarkUnhealthy();
  return call.Show(status, StatusScreen);
}

Result<WallTime> ParseSince(std::string_view text) {
  if (const Result<Duration> ago = ParseDuration(text)) return std::max(ReadWallClock() - *ago, WallTime());
  return ParseTime(text);
}

Result<void> ShowLeases(Invocation& call) {
  const Options& options = call.options();
  ListLeases request{.sequence = call.FindArgument(0), .agent = options.Find("agent")};
  if (options.Has("since")) request.since = TRY(options.Get("since", ParseSince));
  request.limit = TRY(
      options.Get("limit", [](std::string_view text) { return ParseInteger(text, 1, kMaxListedLeases); }));
  const LeaseList leases = TRY(call.Call(request));
  return call.Show(leases, [](const LeaseList& list) {
    Table table;
    table.Row("GRANTED", "SEQUENCE", "AGENT", "HOST", "INSTANCE", "LEASE");
    for (const LeaseInfo& lease : list.leases) {
      table.Row(lease.granted_at, lease.sequence, lease.agent, lease.host, lease.instance, Extent(lease));
    }
    return table.Render() + (list.truncated ? "(There may be older ones; see --limit.)\n" : "");
  });
}

Result<void> ShowWorkers(Invocation& call) {
  return call.Show(TRY(call.Call(ListWorkers{.sequence = call.arguments()[0]})), [](const WorkerList& list) {
    Table table;
    table.Row("DATACENTER", "WORKER", "AGENT", "FREE AT");
    for (const WorkerInfo& worker : list.workers)
      table.Row(worker.datacenter, worker.worker, worker.agent, worker.free_at);
    return table.Render() + fmt::format("{} free{}\n", list.free,
                                        list.held_until ? ", since a recovery holds them back until " +
                                                              FormatTime(*list.held_until)
                                                        : "");
  });
}

Result<void> ShowAgents(Invocation& call) {
  return call.Show(TRY(call.Call(ListAgents())), [](const AgentList& list) {
    Table table;
    table.Row("NAME", "HOST", "INSTANCE", "STATE", "VERSION", "LAST SEEN", "SERVED", "HELD");
    for (const AgentInfo& agent : list.agents) {
      table.Row(agent.name, agent.host, agent.instance, agent.state, agent.version, agent.last_seen,
                agent.served, agent.held);
    }
    return table.Render();
  });
}

Result<void> Trace(Invocation& call) {
  const Whois request{.sequence = call.arguments()[0], .id = call.arguments()[1]};
  return call.Show(TRY(call.Call(request)), [](const Provenance& provenance) {
    Table table;
    table.Row("sequence", provenance.sequence).Row("id", provenance.id);
    if (ToInteger(provenance.id) != provenance.value) table.Row("value", provenance.value);
    table.Row("verdict", provenance.verdict);
    if (const std::optional<LeaseInfo>& lease = provenance.lease) {
      table.Row("agent", lease->agent).Row("host", lease->host).Row("instance", lease->instance);
      table.Row("granted", lease->granted_at).Row("lease", Extent(*lease));
    }
    if (provenance.suspect) table.Row("warning", provenance.suspect->message);
    return table.Render();
  });
}

Result<void> ShowEvents(Invocation& call) {
  return call.Show(TRY(call.Call(ListEvents{.sequence = call.FindArgument(0)})), [](const EventList& list) {
    Table table;
    table.Row("AT", "BY", "ACTION", "SEQUENCE", "DETAIL");
    for (const Event& event : list.events)
      table.Row(event.at, event.by, event.action, event.sequence, event.detail);
    return table.Render();
  });
}

}  // namespace

Commands InspectionCommands() {
  const Flags lease_flags{{"agent", "AGENT", "only this agent's, by name or instance"},
                          {"since", "TIME", "only those granted since this time, or this long ago"},
                          {"limit", "N", "at most this many", "100"}};
  return {
      {"status", "", "show the store, allocators, agents, and what is wrong", {}, ShowStatus},
      {"lease list", "[NAME]", "list leases, newest first", lease_flags, ShowLeases},
      {"worker list", "NAME", "list the worker IDs that are not free", {}, ShowWorkers},
      {"agent list", "", "list the agents", {}, ShowAgents},
      {"whois", "NAME ID", "show which agent held an ID", {}, Trace},
      {"events", "[NAME]", "list who created, changed, restored or recovered what", {}, ShowEvents},
  };
}

}  // namespace idlease
