#include "allocator/core/monitoring/fleet_health.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/api/status_summary.h"

namespace idlease {
namespace {

// The agents that have one trouble, and the one that it hits first.
struct Sufferers {
  void Add(const std::string& agent, const std::string& its_cause, std::optional<FirstDry> dry) {
    if (names.empty() || (dry && (!first_dry || dry->lasts < first_dry->lasts))) {
      worst = agent;
      cause = its_cause;
      first_dry = std::move(dry);
    }
    names.insert(agent);
  }

  std::string Names() const { return Join(FirstFew({names.begin(), names.end()}), ", "); }
  std::string Cause() const { return names.size() > 1 ? fmt::format("{} says: {}", worst, cause) : cause; }

  std::set<std::string> names;
  std::string worst;
  std::string cause;
  std::optional<FirstDry> first_dry;
};

void NoteDry(Status& status, const std::optional<FirstDry>& dry) {
  if (dry && (!status.first_dry || dry->lasts < status.first_dry->lasts)) status.first_dry = dry;
}

// An agent's figures are as old as its last report.
std::optional<FirstDry> DryNow(const AgentInfo& agent, const std::optional<Runway>& runway, WallTime now) {
  std::optional<FirstDry> dry = FirstDryOf(agent.name, runway);
  if (dry) dry->lasts -= std::clamp(now - agent.last_seen, 0ms, dry->lasts);
  return dry;
}

std::optional<FirstDry> DryNow(const AgentInfo& agent, WallTime now) {
  return agent.outlook ? DryNow(agent, agent.outlook->first_dry, now) : std::nullopt;
}

void AssessAlarms(const AgentInfo& agent, std::vector<Problem>& problems) {
  if (agent.clock_alarm) problems.push_back(Diagnose("clock_skew", agent.name, *agent.clock_alarm));
  if (agent.filter_alarm) problems.push_back(Diagnose("no_filter", agent.name, *agent.filter_alarm));
  if (agent.cluster_alarm) problems.push_back(Diagnose("mixed_clusters", agent.name, *agent.cluster_alarm));
  if (agent.outlook && agent.outlook->clock_lead)
    problems.push_back(DiagnoseIdClock(agent.name, *agent.outlook->clock_lead));
}

void AssessShortages(const std::vector<const AgentInfo*>& live, WallTime now, Status& status) {
  std::set<std::string> explained;
  for (const Problem& problem : status.problems) {
    if (problem.code == "paused" || problem.code == "exhausted" || problem.code == "other_cluster")
      explained.insert(problem.subject);
  }
  std::map<std::string, Sufferers> refusing;
  std::map<std::string, Sufferers> failing;
  std::map<std::string, Sufferers> recovered;
  for (const AgentInfo* agent : live) {
    if (!agent->outlook) continue;
    for (const Shortage& shortage : agent->outlook->shortages) {
      if (explained.contains(shortage.sequence)) continue;
      const std::optional<Duration> lasts = shortage.refused ? 0ms : shortage.lasts;
      const std::optional<FirstDry> dry =
          lasts && !shortage.over ? DryNow(*agent, Runway{shortage.sequence, *lasts}, now) : std::nullopt;
      auto& group = shortage.over ? recovered : shortage.refused ? refusing : failing;
      group[shortage.sequence].Add(agent->name, shortage.cause, dry);
      NoteDry(status, dry);
    }
  }
  for (const auto& [sequence, agents] : refusing) {
    status.problems.push_back(
        Diagnose("refusing", sequence,
                 fmt::format("callers are being refused on {}: {}", agents.Names(), agents.Cause())));
  }
  for (const auto& [sequence, agents] : failing) {
    status.problems.push_back(Diagnose(
        "no_lease", sequence, fmt::format("leasing fails for {}: {}", agents.Names(), agents.Cause()),
        EffectOfNoLease(agents.first_dry)));
  }
  for (const auto& [sequence, agents] : recovered) {
    status.problems.push_back(
        Diagnose("refused_lately", sequence,
                 fmt::format("callers were refused within the last {} on {}: {}",
                             FormatDuration(kRefusalMemory), agents.Names(), agents.Cause())));
  }
}

void AssessLinks(const std::vector<const AgentInfo*>& live, WallTime now, Status& status) {
  Sufferers cut_off;
  for (const AgentInfo* agent : live) {
    if (agent->outlook && agent->outlook->cut_off)
      cut_off.Add(agent->name, agent->outlook->cut_off->cause, DryNow(*agent, now));
  }
  if (cut_off.names.empty()) return;
  NoteDry(status, cut_off.first_dry);
  status.problems.push_back(
      Diagnose("no_allocator", cut_off.Names(),
               "an allocator that is leasing hears the agent, but no exchange succeeds: " + cut_off.Cause(),
               EffectOfNoLease(cut_off.first_dry)));
}

// An agent that restarts or starts afresh is a new instance, so only the last of each name and host counts.
void AssessSilence(const std::vector<const AgentInfo*>& agents, WallTime now, Status& status) {
  // Each time is by some allocator's clock. Where they are too close to tell, the silent one counts.
  const auto rank = [&](const AgentInfo* agent) {
    return std::tuple(agent->state == Presence::kLive, agent->last_seen <= now + kClockTolerance,
                      agent->last_seen + (agent->state == Presence::kStale ? kClockTolerance : 0ms));
  };
  std::map<std::pair<std::string_view, std::string_view>, const AgentInfo*> latest;
  const AgentInfo* last = nullptr;
  for (const AgentInfo* agent : agents) {
    const AgentInfo*& known = latest[{agent->name, agent->host}];
    if (known == nullptr || rank(agent) > rank(known)) known = agent;
    if (last == nullptr || rank(agent) > rank(last)) last = agent;
  }
  Sufferers silent;
  for (const auto& [place, agent] : latest) {
    if (agent->state != Presence::kStale) continue;
    silent.Add(agent->name, fmt::format("on {}, at {}", agent->host, FormatTime(agent->last_seen)),
               DryNow(*agent, now));
  }
  if (!silent.names.empty()) {
    status.problems.push_back(Diagnose(
        "agent_silent", silent.Names(),
        fmt::format("{} stopped reporting without a clean exit{}. The last report of {} was made {}",
                    Count(silent.names.size(), "agent"),
                    status.agents.live == 0 ? ", and no agent is left" : "", silent.worst, silent.cause),
        "an agent that is down serves nobody. If it is only cut off, " + EffectOfNoLease(silent.first_dry)));
  } else if (last != nullptr && last->state != Presence::kLive) {
    status.problems.push_back(Diagnose("no_agents", last->name,
                                       fmt::format("no agent is running. This was the last, on {}, at {}",
                                                   last->host, FormatTime(last->last_seen))));
  }
}

}  // namespace

void AssessAllocators(const Context& context, std::vector<AllocatorInfo> heard, Status& status) {
  const Cluster& cluster = context.KnownCluster()->As<Cluster>();
  // A state directory that is copied or lost leaves its old ID behind, at the address of its new one.
  std::erase_if(heard, [&](const AllocatorInfo& info) {
    return info.id != context.Id() && info.state != Presence::kLive && !cluster.HasMember(info.id);
  });
  for (const Member& member : cluster.members) {
    if (!std::ranges::contains(heard, member.id, &AllocatorInfo::id))
      heard.push_back({member.id, member.address, "", Presence::kStale});
  }
  const auto rank = [&](const AllocatorInfo& info) {
    return std::tuple(info.address, info.id != context.Id(), info.state, -UnixMillis(info.last_seen));
  };
  std::ranges::sort(heard, {}, rank);
  heard.erase(std::ranges::unique(heard, {}, &AllocatorInfo::address).begin(), heard.end());

  for (AllocatorInfo& allocator : heard) {
    if (allocator.id == context.Id()) allocator.store = context.gate.state();
    // Allocators hear of each other only through a store that serves.
    allocator.unknown = !allocator.store && !context.gate.IsOpen();
    if (allocator.unknown || allocator.state == Presence::kLive) continue;
    status.problems.push_back(
        Diagnose("allocator_silent", allocator.address,
                 fmt::format("the allocator {} is down, or is not leasing{}", allocator.id,
                             allocator.version.empty()
                                 ? ""
                                 : ". It last wrote to the store at " + FormatTime(allocator.last_seen))));
  }
  status.allocators = std::move(heard);
}

void AssessAgents(const Context& context, const std::vector<AgentInfo>& agents, Status& status) {
  const WallTime now = context.Clocks().wall;
  const bool is_leasing = context.gate.IsOpen() && context.witness.last_sync();
  std::set<std::string_view> ended;
  for (const AgentInfo& agent : agents) {
    if (agent.replaces) ended.insert(*agent.replaces);
  }
  std::vector<const AgentInfo*> unreplaced;
  std::vector<const AgentInfo*> live;
  for (const AgentInfo& agent : agents) {
    status.agents.live += agent.state == Presence::kLive ? 1 : 0;
    status.agents.stale += agent.state == Presence::kStale ? 1 : 0;
    if (ended.contains(agent.instance)) continue;
    unreplaced.push_back(&agent);
    if (agent.state != Presence::kLive) continue;
    live.push_back(&agent);
    AssessAlarms(agent, status.problems);
    if (!is_leasing) NoteDry(status, DryNow(agent, now));
  }
  AssessShortages(live, now, status);
  AssessLinks(live, now, status);
  // Otherwise they may be reporting to another allocator, or be about to report to this one.
  if (context.gate.IsOpen() && context.Clocks().boot >= context.listening_until)
    AssessSilence(unreplaced, now, status);
}

}  // namespace idlease
