#include "tests/simulation/story.h"

#include <array>

#include "tests/simulation/plots.h"
#include "tests/simulation/status_check.h"

namespace idlease::sim {
namespace {

struct Plot {
  void (*play)(Stage&);
  std::string_view name;
  int weight;
};

constexpr auto kPlots = std::to_array<Plot>({
    {RideOutAnOutage, "an outage", 2},
    {StayHealthy, "faults", 9},
    {SufferASetback, "a setback", 8},
    {LoseEveryWitness, "a setback with no witness", 1},
    {PutStateDirectoriesBack, "state directories that are put back", 2},
    {MoveStateDirectories, "state directories that are moved", 1},
    {RestoreADiskSnapshot, "a disk snapshot", 2},
    {ProvisionAgain, "provisioning again", 1},
    {ReplaceFromABackup, "a replacement from a backup", 1},
    {RunASecondCluster, "a second cluster", 2},
    {CloneAnAgent, "a cloned agent", 2},
});

const Plot& ChoosePlot(Random& random) {
  std::vector<const Plot*> lots;
  for (const Plot& plot : kPlots) lots.insert(lots.end(), static_cast<std::size_t>(plot.weight), &plot);
  return *lots[random.Index(lots.size())];
}

}  // namespace

Outcome RunStory(std::uint64_t seed, bool tracing) {
  constexpr int kOneInRealBytes = 32;
  Random random(~seed);
  const Plot& plot = ChoosePlot(random);
  const bool outage = plot.play == RideOutAnOutage;
  const bool needs_two_agents = plot.play == CloneAnAgent || plot.play == RestoreADiskSnapshot;
  WorldSetup setup{random.Between<std::size_t>(1, 3),
                   random.Between<std::size_t>(needs_two_agents ? 2 : 1, 3)};
  // What was leased twice can be named only while the ledger has it.
  setup.config.block_ledger = {random.Between(2, 8),
                               plot.play == RestoreADiskSnapshot ? 1'000 : random.Between(1, 4)};
  setup.config.worker_ledger = {random.Between(1, 3), random.Between(1, 4)};
  setup.tracing = tracing;
  setup.real_bytes = random.Between(1, kOneInRealBytes) == 1;

  Stage stage(seed, setup, random.Between(2, outage ? 30 : 5) * 1s, outage);
  stage.timeline.Trace("the plot is {}", plot.name);
  StatusCheck status(stage);
  if (!stage.checker.violation()) plot.play(stage);
  if (!stage.checker.violation()) status.Finish();
  if (stage.checker.issued() == 0) stage.checker.Report("no ID was issued");
  std::optional<std::string> violation = stage.checker.violation();
  if (violation) *violation += fmt::format(" (the plot is {})", plot.name);
  return {violation, stage.checker.issued(), stage.world.store.transactions(), stage.person.recoveries()};
}

}  // namespace idlease::sim
