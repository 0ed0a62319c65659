#include "tests/simulation/run_seed.h"

#include <array>

#include "tests/simulation/scenarios.h"
#include "tests/simulation/status_check.h"

namespace idlease::sim {
namespace {

struct Scenario {
  void (*play)(ScenarioContext&);
  std::string_view name;
  int weight;
};

constexpr auto kScenarios = std::to_array<Scenario>({
    {RideOutAnOutage, "an outage", 2},
    {StayHealthy, "faults", 9},
    {SufferARollback, "a rollback", 8},
    {LoseEveryWitness, "a rollback with no witness", 1},
    {PutStateDirectoriesBack, "state directories that are put back", 2},
    {MoveStateDirectories, "state directories that are moved", 1},
    {RestoreADiskSnapshot, "a disk snapshot", 2},
    {ProvisionAgain, "provisioning again", 1},
    {ReplaceFromABackup, "a replacement from a backup", 1},
    {RunASecondCluster, "a second cluster", 2},
    {CloneAnAgent, "a cloned agent", 2},
});

const Scenario& ChooseScenario(Random& random) {
  std::vector<const Scenario*> lots;
  for (const Scenario& scenario : kScenarios)
    lots.insert(lots.end(), static_cast<std::size_t>(scenario.weight), &scenario);
  return *lots[random.Index(lots.size())];
}

}  // namespace

Outcome RunSeed(std::uint64_t seed, bool tracing) {
  constexpr int kOneInRealBytes = 32;
  Random random(~seed);
  const Scenario& scenario = ChooseScenario(random);
  const bool outage = scenario.play == RideOutAnOutage;
  const bool needs_two_agents = scenario.play == CloneAnAgent || scenario.play == RestoreADiskSnapshot;
  WorldSetup setup{random.Between<std::size_t>(1, 3),
                   random.Between<std::size_t>(needs_two_agents ? 2 : 1, 3)};
  // What was leased twice can be named only while the ledger has it.
  setup.config.block_ledger = {random.Between(2, 8),
                               scenario.play == RestoreADiskSnapshot ? 1'000 : random.Between(1, 4)};
  setup.config.worker_ledger = {random.Between(1, 3), random.Between(1, 4)};
  setup.tracing = tracing;
  setup.real_bytes = random.Between(1, kOneInRealBytes) == 1;

  ScenarioContext context(seed, setup, random.Between(2, outage ? 30 : 5) * 1s, outage);
  context.timeline.Trace("the scenario is {}", scenario.name);
  StatusCheck status(context);
  if (!context.checker.violation()) scenario.play(context);
  if (!context.checker.violation()) status.Finish();
  if (context.checker.issued() == 0) context.checker.Report("no ID was issued");
  std::optional<std::string> violation = context.checker.violation();
  if (violation) *violation += fmt::format(" (the scenario is {})", scenario.name);
  return {violation, context.checker.issued(), context.world.store.transactions(),
          context.person.recoveries()};
}

}  // namespace idlease::sim
