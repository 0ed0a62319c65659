#include "cli/propagation.h"

#include <algorithm>
#include <map>
#include <thread>

#include "common/io/host.h"

namespace idlease {
namespace {

// A change takes a heartbeat to reach an allocator, a report to reach its agents, and a heartbeat to be heard
// of.
constexpr Duration kPropagationTimeout = 12s;

// Surveys the fleet until `obeyed` says that it has, or the time is up. Returns the last survey.
Result<AgentList> Watch(Invocation& call, const std::function<bool(const AgentList&)>& obeyed) {
  for (const BootTime deadline = ReadBootClock() + kPropagationTimeout;; std::this_thread::sleep_for(100ms)) {
    AgentList fleet = TRY(Within("the change is made, but its effect is unknown", call.Call(ListAgents())));
    if (obeyed(fleet) || ReadBootClock() >= deadline) return fleet;
  }
}

std::vector<std::string> LaggingAllocators(const AgentList& fleet, std::int64_t change) {
  std::vector<std::string> addresses;
  for (const AllocatorInfo& allocator : fleet.allocators) {
    if (allocator.state == Presence::kLive && allocator.changes < change)
      addresses.push_back(allocator.address);
  }
  return addresses;
}

}  // namespace

Result<void> AwaitAllocators(Invocation& call, std::int64_t change) {
  std::vector<std::string> lagging;
  TRY(Watch(call,
            [&](const AgentList& fleet) { return (lagging = LaggingAllocators(fleet, change)).empty(); }));
  if (lagging.empty()) return {};
  return Fail(ErrorCode::kRefused, "the change is made, but these allocators have not confirmed it: {}",
              Join(lagging, ", "));
}

Result<std::vector<std::string>> AwaitAgents(Invocation& call, const SequenceChanged& changed) {
  const auto is_behind = [&](const AgentInfo& agent) {
    return agent.changes < changed.change && agent.state != Presence::kGone;
  };
  std::vector<std::string> lagging;
  const AgentList fleet = TRY(Watch(call, [&](const AgentList& now) {
    // An allocator that has yet to confirm the change may have agents that are not listed.
    lagging = LaggingAllocators(now, changed.change);
    return lagging.empty() && std::ranges::none_of(now.agents, [&](const AgentInfo& agent) {
             return is_behind(agent) && agent.state == Presence::kLive;
           });
  }));
  if (!lagging.empty())
    Invocation::Remark(fmt::format("These allocators have not confirmed the change, and may be down: {}",
                                   Join(lagging, ", ")));

  std::map<std::string, std::string> behind;  // Their names, by instance.
  for (const Holder& holder : changed.holders) behind[holder.instance] = holder.agent;
  for (const AgentInfo& agent : fleet.agents) behind.erase(agent.replaces.value_or(""));
  for (const AgentInfo& agent : fleet.agents) {
    behind.erase(agent.instance);
    if (is_behind(agent)) behind[agent.instance] = agent.name;
  }
  std::vector<std::string> names;
  names.reserve(behind.size());
  for (const auto& [instance, name] : behind)
    names.push_back(fmt::format("{} (instance {})", name, instance));
  return names;
}

}  // namespace idlease
