#include "allocator/core/rollback/receipts.h"
#include "tests/simulation/scenarios.h"

namespace idlease::sim {
namespace {

using Scope = FaultInjector::Scope;

const std::set<std::string> kAllSequences{kRange, kSnowflake, kCodes};

// The store and every allocator's disk, at one instant.
struct Image {
  explicit Image(World& world) : taken_at(world.timeline.now()), store(world.store.TakeSnapshot()) {
    for (const AllocatorNode& node : world.allocators) disks.push_back(node.disk());
  }

  Micros taken_at;
  SimStore::Snapshot store;
  std::vector<WitnessState> disks;
};

Image LiveThroughAnImage(ScenarioContext& context, Scope scope) {
  context.injector.Start(scope);
  context.person.WorkAtRandom(context.timeline.Between(0s, 4s));
  Image image(context.world);
  context.person.WorkAtRandom(context.timeline.Between(0s, 6s));
  return image;
}

// `replace` gives each allocator its disk of the image.
void GoBack(ScenarioContext& context, const Image& image,
            const std::function<void(AllocatorNode&, const WitnessState&)>& replace) {
  context.person.ForgetChanges();
  context.world.store.Restore(image.store);
  for (std::size_t i = 0; i < image.disks.size(); ++i) {
    replace(context.world.allocators[i], image.disks[i]);
    context.world.allocators[i].Start();
  }
}

void Restart(Process& process) {
  process.Kill();
  process.Start();
}

// Everything but the agents is lost, and `init` makes a new cluster at the same addresses.
void InitAgain(ScenarioContext& context) {
  context.person.ForgetChanges();
  context.world.store.Restore({});
  context.world.site.Found(context.timeline, false);
  for (AllocatorNode& node : context.world.allocators) {
    node.LoseDisk();
    node.Start();
  }
}

// Gives the first agent a block that the store has only just leased. False if the sequence has none left.
bool LeaseAfresh(ScenarioContext& context) {
  context.injector.Stop();
  context.world.AwaitServing();
  context.person.ResumePaused();
  const Micros now = context.timeline.now();
  Restart(context.world.agents[0]);
  return context.world.RunUntil([&] { return context.world.agents[0].HasLeasedSince(kRange, now); }, 5s);
}

bool IsFrozen(const World& world) { return world.store.Peek(kClusterKey)->freeze.has_value(); }

}  // namespace

void PutStateDirectoriesBack(ScenarioContext& context) {
  const Image image = LiveThroughAnImage(context, Scope::kAll);
  const bool in_place = context.timeline.Happens(500);
  GoBack(context, image,
         [&](AllocatorNode& node, const WitnessState& disk) { node.CopyDiskFrom(disk, in_place); });
  for (AgentNode& agent : context.world.agents) {
    if (context.timeline.Happens(700)) Restart(agent);
  }
  context.person.WorkAtRandom(context.timeline.Between(0s, 12s));
  context.ExpectService(true);
}

void MoveStateDirectories(ScenarioContext& context) {
  context.injector.Start();
  context.person.WorkAtRandom(context.timeline.Between(0s, 6s));
  GoBack(context, Image(context.world),
         [](AllocatorNode& node, const WitnessState& disk) { node.CopyDiskFrom(disk, false); });
  context.person.WorkAtRandom(context.timeline.Between(0s, 4s));
  context.person.Recover(true);
  context.ExpectService(true);
}

// No allocator can tell, so it is up to an agent that has a later lease.
void RestoreADiskSnapshot(ScenarioContext& context) {
  World& world = context.world;
  const Image image = LiveThroughAnImage(context, Scope::kSteadyClocks);
  if (!LeaseAfresh(context)) return context.ExpectService(false);
  GoBack(context, image, [](AllocatorNode& node, const WitnessState& disk) { node.ReplaceDisk(disk); });
  for (std::size_t i = 1; i < world.agents.size(); ++i) Restart(world.agents[i]);

  // If that agent is away for long, the harm can only be named, and ended.
  const Micros away = context.timeline.Happens(500) ? context.timeline.Between(4s, 12s) : 0us;
  world.agents[0].CutFromAllocators(away);
  if (away > 0us) context.checker.Excuse(kAllSequences);
  context.injector.Start(Scope::kStoreOnly);
  world.RunFor(away + kWitnessWait);
  context.injector.Stop();
  if (!world.RunUntil([&] { return IsFrozen(world); }, 10s))
    return context.checker.Report("P6: an agent's receipt did not stop a store that went back");
  world.RunFor(1s);  // Nobody types faster.
  const std::int64_t in_doubt = world.store.Peek(KeyOf<Sequence>(kRange))->As<Sequence>().leased_through;
  context.person.Recover();
  world.RunFor(kWitnessWait + 2 * kReportInterval + kMaxBackoff);
  if (!IsFrozen(world)) context.checker.ExpectFloor(kRange, in_doubt + 1, 0);  // Blocks are recalled.
  if (away > 0us) context.checker.Excuse({kSnowflake});  // A worker ID is recalled only if it is named.
  world.RunFor(2s);
  context.ExpectService(true);
  context.ExpectNamed({kRange});
}

void ProvisionAgain(ScenarioContext& context) {
  World& world = context.world;
  context.injector.Start(Scope::kSteadyClocks);
  context.person.WorkAtRandom(context.timeline.Between(0s, 6s));
  if (!LeaseAfresh(context)) return context.ExpectService(false);
  InitAgain(context);
  for (std::size_t i = 1; i < world.agents.size(); ++i) Restart(world.agents[i]);
  context.injector.Start(Scope::kStoreOnly);
  const SettingFlags& settings = context.person.sequences().at(kRange);
  for (int runs = 0; runs < 2; ++runs) {
    std::ignore = world.Create(kRange, settings);
    world.RunFor(context.timeline.Between(0s, 6s));
  }
  context.injector.Stop();
  world.AwaitServing();
  world.RunFor(2 * kHeartbeatInterval);
  Restart(world.agents[0]);
  if (world.Draw(0, kRange))
    return context.checker.Report("a young cluster serves the name of an older one's sequence");

  SettingFlags above = settings;
  above["start"] = "1000000";
  above["max"] = "int64";
  context.checker.Expect(kRange, *ParseSettings(above));
  // A cut from the store can outlast the faults, so an allocator may only now be opening.
  const bool is_created =
      world.Create(kRange, above) || (world.AwaitServing() && world.Create(kRange, above));
  if (!is_created || !world.Draw(0, kRange)) context.checker.Report("a --start above all did not serve");
}

void ReplaceFromABackup(ScenarioContext& context) {
  World& world = context.world;
  Operator& person = context.person;
  person.TakeBackup();
  world.RunFor(1s);
  context.injector.Start();
  person.WorkAtRandom(context.timeline.Between(0s, 8s));
  if (!person.backup()) return context.checker.Report("no backup was taken");
  InitAgain(context);
  world.RunFor(context.timeline.Between(0s, 4s));
  if (person.Restore(world.site, std::nullopt))
    context.checker.Report("a restore into another cluster needed no flag");
  for (int tries = 0; !person.Restore(world.site, RestoreMode::kReplace); ++tries) {
    if (tries == 2) context.injector.Stop();
    if (tries == 5) return context.checker.Report("a backup cannot be restored");
    world.RunFor(1s);
  }
  person.WorkAtRandom(context.timeline.Between(0s, 4s));
  context.ExpectService(true);
}

// The other is a staging copy, or was made from the same secrets. Agents' addresses come to lead to it.
void RunASecondCluster(ScenarioContext& context) {
  World& world = context.world;
  const bool is_copy = context.timeline.Happens(500);
  context.person.TakeBackup();
  world.RunFor(context.timeline.Between(100ms, 2s));
  Site& other = context.other_site.emplace(context.timeline, is_copy ? "the token of staging" : kToken);
  other.Found(context.timeline, is_copy);
  AllocatorNode& stranger = other.AddAllocator(context.timeline, context.setup.config, "stranger");
  world.RunFor(100ms);
  if (is_copy && !(context.person.Restore(other, RestoreMode::kCopy) && world.Recover(other, {}, 0)))
    return context.checker.Report("a copy could not be made");
  for (const auto& [name, settings] : context.person.sequences()) {
    const CreateSequence request{.name = name, .settings = settings};
    context.other_checker.Expect(name, *ParseSettings(settings));
    if (!world.Ask(other, 0, [request](Allocator& core) { return core.Create(request, "admin"); }))
      return context.checker.Report("the second cluster does not serve");
  }

  const std::vector<AllocatorNode*> own = world.agents[0].allocators;
  const std::string own_id = ClusterId(world.store.Peek(kClusterKey)->As<Cluster>());
  for (AgentNode& agent : world.agents) {
    agent.checker_for = [&context, own_id](const ClusterIdentity& cluster) -> Checker& {
      return cluster.id == own_id ? context.checker : context.other_checker;
    };
    if (context.timeline.Happens(700)) agent.allocators[context.random.Index(own.size())] = &stranger;
  }
  if (!is_copy) {
    AgentNode& agent = world.agents[0];
    agent.allocators = {own[0], &stranger};
    Restart(agent);
    if (world.Draw(0, kRange)) context.checker.Report("an agent that was given two clusters served one");
  }
  context.injector.Start();
  context.person.WorkAtRandom(context.timeline.Between(3s, 12s));
  if (is_copy && context.other_checker.issued() > 0)
    context.checker.Report("a copy served an agent of the original");
  if (const std::optional<std::string>& violation = context.other_checker.violation())
    context.checker.Report(*violation);

  for (AgentNode& agent : world.agents) {
    agent.allocators = own;
    Restart(agent);
  }
  context.ExpectService(false);
  context.ExpectNeverFrozen();
}

// The last agent's host is to be the clone.
void CloneAnAgent(ScenarioContext& context) {
  World& world = context.world;
  AgentNode& original = world.agents[0];
  AgentNode& clone = world.agents.back();
  original.cloneable = true;
  Restart(original);
  context.injector.Start(Scope::kLinksOnly);
  context.person.WorkAtRandom(context.timeline.Between(1s, 6s));

  const bool generation_counter = context.timeline.Happens(300);
  const std::string instance = original.core().identity().instance;
  if (!generation_counter) context.checker.Excuse(kAllSequences);
  clone.StartAsCloneOf(original, generation_counter);
  original.cloneable = false;
  if (context.timeline.Happens(500)) clone.Pause(context.timeline.Between(0s, 6s));
  context.person.WorkAtRandom(context.timeline.Between(0s, 6s));
  if (generation_counter) {
    context.ExpectService(false);
    return context.ExpectNeverFrozen();
  }

  context.injector.Stop();
  const auto has_noticed = [&](AgentNode& agent) { return agent.core().identity().instance != instance; };
  if (!world.RunUntil([&] { return has_noticed(original) && has_noticed(clone); }, kProbeInterval + 15s))
    return context.checker.Report("P1: a clone went unnoticed");
  context.checker.Excuse({});
  world.AwaitServing();
  world.RunFor(2 * kReportInterval);
  context.ExpectService(true);
  context.ExpectNamed(kAllSequences);
}

}  // namespace idlease::sim
