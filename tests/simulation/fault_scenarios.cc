#include "tests/simulation/scenarios.h"

namespace idlease::sim {
namespace {

// Sets the store back, and perhaps some disks too. Returns whether every allocator that is left will object.
bool SetBack(ScenarioContext& context, const SimStore::Snapshot& snapshot, bool lose_witnesses,
             bool& lost_disks) {
  World& world = context.world;
  context.person.ForgetChanges();
  const int kind = lose_witnesses ? 2 : context.random.Between(0, 9);
  if (kind < 2) {
    // Without a witness nothing could bring a deleted sequence back.
    if (lost_disks) return false;
    std::vector<std::string> keys{kClusterKey};
    for (const auto& [key, node] : world.store.TakeSnapshot()) {
      if (IsKeyOf<Sequence>(key) || IsKeyOf<Worker>(key)) keys.push_back(key);
    }
    kind == 0 ? world.store.Restore({}) : world.store.Put(keys[context.random.Index(keys.size())], nullptr);
    return true;
  }
  const Record& cluster = *snapshot.at(kClusterKey).record;
  const auto objects = [&](const AllocatorNode& node) {
    const auto copy = node.disk().records.find(kClusterKey);
    return copy != node.disk().records.end() &&
           copy->second->As<Cluster>().heartbeat > cluster.As<Cluster>().heartbeat;
  };
  // Disks may be lost, as long as no allocator is left that stopped just at the snapshot, or one objects.
  const bool lose_all = kind == 2 || (lost_disks && std::ranges::none_of(world.allocators, objects));
  const bool lose_some = kind == 3 && objects(world.allocators[0]);
  const bool all_object = lose_all || std::ranges::all_of(world.allocators, objects);
  for (AllocatorNode& node : world.allocators) {
    const bool loses = lose_all || (lose_some && &node != &world.allocators[0]);
    if (loses) node.LoseDisk();
    if (context.timeline.Happens(300)) context.injector.Bounce(node);
    if (loses) node.Start();
    lost_disks |= loses;
  }
  for (AgentNode& agent : world.agents) {
    if (context.timeline.Happens(400)) context.injector.Bounce(agent);
  }
  world.store.Restore(snapshot);
  return all_object;
}

// P6.
void PlaySetbacks(ScenarioContext& context, bool lose_witnesses) {
  World& world = context.world;
  Timeline& timeline = context.timeline;
  Operator& person = context.person;
  world.RunFor(kHeartbeatInterval);  // Every allocator has heard of the sequences.
  context.injector.Start();
  person.WorkAtRandom(timeline.Between(0s, 4s));
  const SimStore::Snapshot snapshot = world.store.TakeSnapshot();
  person.TakeBackup();
  person.WorkAtRandom(timeline.Between(0s, 6s));
  if (lose_witnesses) {
    // A lease that no witness is left for matters only if it outlasts the recovery, so make it long.
    context.injector.Stop();
    person.SetReserve(kSnowflake, 10s);
    world.RunFor(7s);
  }

  bool lost_disks = false;
  for (int rollbacks = timeline.Happens(150) ? 2 : 1; rollbacks > 0; --rollbacks) {
    const bool all_object = SetBack(context, snapshot, lose_witnesses, lost_disks);
    // Otherwise one may serve alone, unless a witness is back within kWitnessWait of the store.
    if (!all_object) context.injector.Stop();
    for (AgentNode& agent : world.agents) {
      if (timeline.Happens(300)) agent.CutFromAllocators(10s);  // Its receipts cannot help.
    }
    if (lose_witnesses && timeline.Happens(700)) {
      // One agent goes on stamping unheard, while the others need worker IDs afresh.
      world.agents[0].CutFromAllocators(20s);
      for (std::size_t i = 1; i < world.agents.size(); ++i) context.injector.Bounce(world.agents[i]);
    }
    world.RunFor(timeline.Between(1s, 2s) + (lose_witnesses ? kWitnessWait : 0s));
    context.injector.Start();
    if (person.backup() && timeline.Happens(200)) std::ignore = person.Restore(world.site, std::nullopt);
    for (int tries = context.random.Between(0, 3); tries > 0; --tries) {
      person.Recover();
      person.WorkAtRandom(timeline.Between(0s, 4s));
    }
  }
  context.ExpectService(true);
}

}  // namespace

// P5.
void RideOutAnOutage(ScenarioContext& context) {
  World& world = context.world;
  Timeline& timeline = context.timeline;
  const Duration reserve = context.person.longest_reserve();
  world.RunUntil([&] { return context.load->AllServedSince(0us); }, 10s);
  world.RunFor(reserve / 2 + timeline.Between(0s, timeline.Happens(500) ? 0s : reserve));
  world.store.SetUp(false);
  for (AllocatorNode& allocator : world.allocators) allocator.Kill();
  world.RunFor(reserve);
  for (const Load::Caller& caller : context.load->callers()) {
    if (caller.refused_at >= 0us || timeline.now() - caller.served_at > caller.pace + 10ms)
      context.checker.Report(
          fmt::format("P5: {} ran out of {} within the reserve", caller.agent.name(), caller.sequence));
  }
  world.RunFor(reserve + 2 * kCallerDeadline + 1s);
  for (const Load::Caller& caller : context.load->callers()) {
    if (caller.sequence == kSnowflake && (caller.refused_at < caller.served_at || caller.last_wait > 0us))
      context.checker.Report(
          fmt::format("P5: {} does not refuse quickly past the reserve", caller.agent.name()));
  }
  context.ExpectService(false);
}

void StayHealthy(ScenarioContext& context) {
  context.injector.Start();
  context.person.WorkAtRandom(context.timeline.Between(3s, 18s));
  context.ExpectService(false);
  context.ExpectNeverFrozen();
}

void SufferARollback(ScenarioContext& context) { PlaySetbacks(context, false); }

void LoseEveryWitness(ScenarioContext& context) { PlaySetbacks(context, true); }

}  // namespace idlease::sim
