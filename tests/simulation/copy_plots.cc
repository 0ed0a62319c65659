#include "allocator/core/receipts.h"
#include "tests/simulation/plots.h"

namespace idlease::sim {
namespace {

using Scope = Mischief::Scope;

const std::set<std::string> kAllSequences{kRange, kSnowflake, kCodes};

// The store and every allocator's disk, at one instant.
struct Image {
  explicit Image(World& world) : taken_at(world.timeline.now()), store(world.store.TakeSnapshot()) {
    for (const AllocatorNode& node : world.allocators) disks.push_back(node.disk());
  }

  Micros taken_at;
  SimStore::Snapshot store;
  std::vector<Testimony> disks;
};

Image LiveThroughAnImage(Stage& stage, Scope scope) {
  stage.mischief.Start(scope);
  stage.person.Potter(stage.timeline.Between(0s, 4s));
  Image image(stage.world);
  stage.person.Potter(stage.timeline.Between(0s, 6s));
  return image;
}

// `replace` gives each allocator its disk of the image.
void GoBack(Stage& stage, const Image& image,
            const std::function<void(AllocatorNode&, const Testimony&)>& replace) {
  stage.person.ForgetChanges();
  stage.world.store.Restore(image.store);
  for (std::size_t i = 0; i < image.disks.size(); ++i) {
    replace(stage.world.allocators[i], image.disks[i]);
    stage.world.allocators[i].Start();
  }
}

void Restart(Process& process) {
  process.Kill();
  process.Start();
}

// Everything but the agents is lost, and `init` makes a new cluster at the same addresses.
void FoundAgain(Stage& stage) {
  stage.person.ForgetChanges();
  stage.world.store.Restore({});
  stage.world.site.Found(stage.timeline, false);
  for (AllocatorNode& node : stage.world.allocators) {
    node.LoseDisk();
    node.Start();
  }
}

// Gives the first agent a block that the store has only just leased. False if the sequence has none left.
bool LeaseAfresh(Stage& stage) {
  stage.mischief.Stop();
  stage.world.AwaitServing();
  stage.person.ResumePaused();
  const Micros now = stage.timeline.now();
  Restart(stage.world.agents[0]);
  return stage.world.RunUntil([&] { return stage.world.agents[0].HasLeasedSince(kRange, now); }, 5s);
}

bool IsFrozen(const World& world) { return world.store.Peek(kClusterKey)->freeze.has_value(); }

}  // namespace

void PutStateDirectoriesBack(Stage& stage) {
  const Image image = LiveThroughAnImage(stage, Scope::kAll);
  const bool in_place = stage.timeline.Happens(500);
  GoBack(stage, image,
         [&](AllocatorNode& node, const Testimony& disk) { node.CopyDiskFrom(disk, in_place); });
  for (AgentNode& agent : stage.world.agents) {
    if (stage.timeline.Happens(700)) Restart(agent);
  }
  stage.person.Potter(stage.timeline.Between(0s, 12s));
  stage.ExpectService(true);
}

void MoveStateDirectories(Stage& stage) {
  stage.mischief.Start();
  stage.person.Potter(stage.timeline.Between(0s, 6s));
  GoBack(stage, Image(stage.world),
         [](AllocatorNode& node, const Testimony& disk) { node.CopyDiskFrom(disk, false); });
  stage.person.Potter(stage.timeline.Between(0s, 4s));
  stage.person.Recover(true);
  stage.ExpectService(true);
}

// No allocator can tell, so it is up to an agent that has a later lease.
void RestoreADiskSnapshot(Stage& stage) {
  World& world = stage.world;
  const Image image = LiveThroughAnImage(stage, Scope::kSteadyClocks);
  if (!LeaseAfresh(stage)) return stage.ExpectService(false);
  GoBack(stage, image, [](AllocatorNode& node, const Testimony& disk) { node.ReplaceDisk(disk); });
  for (std::size_t i = 1; i < world.agents.size(); ++i) Restart(world.agents[i]);

  // If that agent is away for long, the harm can only be named, and ended.
  const Micros away = stage.timeline.Happens(500) ? stage.timeline.Between(4s, 12s) : 0us;
  world.agents[0].CutFromAllocators(away);
  if (away > 0us) stage.checker.Excuse(kAllSequences);
  stage.mischief.Start(Scope::kStoreOnly);
  world.RunFor(away + kWitnessWait);
  stage.mischief.Stop();
  if (!world.RunUntil([&] { return IsFrozen(world); }, 10s))
    return stage.checker.Report("P6: an agent's receipt did not stop a store that went back");
  world.RunFor(1s);  // Nobody types faster.
  const std::int64_t in_doubt = world.store.Peek(KeyOf<Sequence>(kRange))->As<Sequence>().leased_through;
  stage.person.Recover();
  world.RunFor(kWitnessWait + 2 * kReportInterval + kMaxBackoff);
  if (!IsFrozen(world)) stage.checker.ExpectFloor(kRange, in_doubt + 1, 0);  // Blocks are recalled.
  if (away > 0us) stage.checker.Excuse({kSnowflake});  // A worker ID is recalled only if it is named.
  world.RunFor(2s);
  stage.ExpectService(true);
  stage.ExpectNamed({kRange});
}

void ProvisionAgain(Stage& stage) {
  World& world = stage.world;
  stage.mischief.Start(Scope::kSteadyClocks);
  stage.person.Potter(stage.timeline.Between(0s, 6s));
  if (!LeaseAfresh(stage)) return stage.ExpectService(false);
  FoundAgain(stage);
  for (std::size_t i = 1; i < world.agents.size(); ++i) Restart(world.agents[i]);
  stage.mischief.Start(Scope::kStoreOnly);
  const SettingFlags& settings = stage.person.sequences().at(kRange);
  for (int runs = 0; runs < 2; ++runs) {
    std::ignore = world.Create(kRange, settings);
    world.RunFor(stage.timeline.Between(0s, 6s));
  }
  stage.mischief.Stop();
  world.AwaitServing();
  world.RunFor(2 * kBeatInterval);
  Restart(world.agents[0]);
  if (world.Draw(0, kRange))
    return stage.checker.Report("a young cluster serves the name of an older one's sequence");

  SettingFlags above = settings;
  above["start"] = "1000000";
  above["max"] = "int64";
  stage.checker.Expect(kRange, *ParseSettings(above));
  if (!world.Create(kRange, above) || !world.Draw(0, kRange))
    stage.checker.Report("a --start above all did not serve");
}

void ReplaceFromABackup(Stage& stage) {
  World& world = stage.world;
  Operator& person = stage.person;
  person.TakeBackup();
  world.RunFor(1s);
  stage.mischief.Start();
  person.Potter(stage.timeline.Between(0s, 8s));
  if (!person.backup()) return stage.checker.Report("no backup was taken");
  FoundAgain(stage);
  world.RunFor(stage.timeline.Between(0s, 4s));
  if (person.Restore(world.site, std::nullopt))
    stage.checker.Report("a restore into another cluster needed no flag");
  for (int tries = 0; !person.Restore(world.site, RestoreMode::kReplace); ++tries) {
    if (tries == 2) stage.mischief.Stop();
    if (tries == 5) return stage.checker.Report("a backup cannot be restored");
    world.RunFor(1s);
  }
  person.Potter(stage.timeline.Between(0s, 4s));
  stage.ExpectService(true);
}

// The other is a staging copy, or was made from the same secrets. Agents' addresses come to lead to it.
void RunASecondCluster(Stage& stage) {
  World& world = stage.world;
  const bool is_copy = stage.timeline.Happens(500);
  stage.person.TakeBackup();
  world.RunFor(stage.timeline.Between(100ms, 2s));
  Site& other = stage.other_site.emplace(stage.timeline, is_copy ? "the token of staging" : kToken);
  other.Found(stage.timeline, is_copy);
  AllocatorNode& stranger = other.AddAllocator(stage.timeline, stage.setup.config, "stranger");
  world.RunFor(100ms);
  if (is_copy && !(stage.person.Restore(other, RestoreMode::kCopy) && world.Recover(other, {}, 0)))
    return stage.checker.Report("a copy could not be made");
  for (const auto& [name, settings] : stage.person.sequences()) {
    const CreateSequence request{.name = name, .settings = settings};
    stage.other_checker.Expect(name, *ParseSettings(settings));
    if (!world.Ask(other, 0, [request](Allocator& core) { return core.Create(request, "admin"); }))
      return stage.checker.Report("the second cluster does not serve");
  }

  const std::vector<AllocatorNode*> own = world.agents[0].allocators;
  const std::string own_id = ClusterId(world.store.Peek(kClusterKey)->As<Cluster>());
  for (AgentNode& agent : world.agents) {
    agent.checker_for = [&stage, own_id](const ClusterIdentity& cluster) -> Checker& {
      return cluster.id == own_id ? stage.checker : stage.other_checker;
    };
    if (stage.timeline.Happens(700)) agent.allocators[stage.random.Index(own.size())] = &stranger;
  }
  if (!is_copy) {
    AgentNode& agent = world.agents[0];
    agent.allocators = {own[0], &stranger};
    Restart(agent);
    if (world.Draw(0, kRange)) stage.checker.Report("an agent that was given two clusters served one");
  }
  stage.mischief.Start();
  stage.person.Potter(stage.timeline.Between(3s, 12s));
  if (is_copy && stage.other_checker.issued() > 0)
    stage.checker.Report("a copy served an agent of the original");
  if (const std::optional<std::string>& violation = stage.other_checker.violation())
    stage.checker.Report(*violation);

  for (AgentNode& agent : world.agents) {
    agent.allocators = own;
    Restart(agent);
  }
  stage.ExpectService(false);
  stage.ExpectNeverFrozen();
}

// The last agent's host is to be the clone.
void CloneAnAgent(Stage& stage) {
  World& world = stage.world;
  AgentNode& original = world.agents[0];
  AgentNode& clone = world.agents.back();
  original.cloneable = true;
  Restart(original);
  stage.mischief.Start(Scope::kLinksOnly);
  stage.person.Potter(stage.timeline.Between(1s, 6s));

  const bool generation_counter = stage.timeline.Happens(300);
  const std::string instance = original.core().identity().instance;
  if (!generation_counter) stage.checker.Excuse(kAllSequences);
  clone.StartAsCloneOf(original, generation_counter);
  original.cloneable = false;
  if (stage.timeline.Happens(500)) clone.Pause(stage.timeline.Between(0s, 6s));
  stage.person.Potter(stage.timeline.Between(0s, 6s));
  if (generation_counter) {
    stage.ExpectService(false);
    return stage.ExpectNeverFrozen();
  }

  stage.mischief.Stop();
  const auto has_noticed = [&](AgentNode& agent) { return agent.core().identity().instance != instance; };
  if (!world.RunUntil([&] { return has_noticed(original) && has_noticed(clone); }, kProbeInterval + 15s))
    return stage.checker.Report("P1: a clone went unnoticed");
  stage.checker.Excuse({});
  world.AwaitServing();
  world.RunFor(2 * kReportInterval);
  stage.ExpectService(true);
  stage.ExpectNamed(kAllSequences);
}

}  // namespace idlease::sim
