#include "tests/simulation/scenario_context.h"

namespace idlease::sim {
namespace {

// For a late message, the wait for witnesses or agents, and a worker ID that a crash has locked.
constexpr Micros kUnaidedResumption = 35s;
constexpr Micros kRound = 5s;

}  // namespace

ScenarioContext::ScenarioContext(std::uint64_t seed, const WorldSetup& world_setup, Duration reserve,
                                 bool roomy)
    : setup(world_setup), world(seed, setup) {
  for (AgentNode& agent : world.agents) agent.SetDrift(random.Between(-500, 500));
  CreateSequences(reserve, roomy);
  if (!world.AwaitServing()) checker.Report("a new cluster did not start");
  std::vector<std::string> names;
  for (const auto& [name, settings] : person.sequences()) names.push_back(name);
  load.emplace(world, names, roomy);
}

void ScenarioContext::CreateSequences(Duration reserve, bool roomy) {
  const auto pick = [this](const std::vector<std::string>& choices) {
    return choices[random.Index(choices.size())];
  };
  const int step = timeline.Happens(300) ? random.Between(2, 5) : 1;
  person.Create(kRange, {{"reserve", FormatDuration(reserve)},
                         {"start", pick({"0", "1", "17"})},
                         {"max", pick({"js-safe", "int64", roomy ? "int32" : "300", "int32"})},
                         {"block_size", pick({"1", "3", "10", "50"})},
                         {"step", std::to_string(step)},
                         {"offset", std::to_string(random.Between(0, step - 1))}});
  const int worker_bits = roomy ? 3 : random.Between(0, 3);
  const bool excludes = worker_bits > 1 && timeline.Happens(300);
  pool = (std::size_t{1} << worker_bits) - (excludes ? 1 : 0);
  person.Create(kSnowflake, {{"kind", "snowflake"},
                             {"reserve", FormatDuration(reserve)},
                             {"bits", fmt::format("41,0,{},{}", worker_bits, random.Between(1, 4))},
                             {"tick", pick({"1ms", "10ms", roomy ? "2ms" : "250ms"})},
                             {"exclude_workers", excludes ? "1" : ""}});
  if (!timeline.Happens(300)) return;
  person.Create(kCodes, {{"kind", "code"},
                         {"reserve", FormatDuration(reserve)},
                         {"alphabet", "digits"},
                         {"length", pick({roomy ? "12" : "2", "9"})},
                         {"block_size", pick({"1", "10", "50"})}});
}

void ScenarioContext::ExpectService(bool with_recoveries) {
  injector.Stop();
  const Micros calm = timeline.now();
  // A recovery may also hold worker IDs back.
  const Micros end =
      calm + kUnaidedResumption + (with_recoveries ? 2 * person.longest_reserve() + kRound : 0us);
  world.agents[0].Kill();
  world.agents[0].Start();
  while (timeline.now() < end && !checker.violation()) {
    if (with_recoveries) person.Recover();
    person.ResumePaused();
    for (std::size_t i = pool; i < world.agents.size(); ++i) world.agents[i].Kill();
    if (world.RunUntil([&] { return load->AllServedSince(calm + 1us); }, kRound)) return;
  }
  checker.Report(
      fmt::format("service did not resume within {} s of the last fault", (timeline.now() - calm) / 1s));
}

void ScenarioContext::ExpectNeverFrozen() {
  const RecordPtr cluster = world.store.Peek(kClusterKey);
  if (cluster->freeze) checker.Report("P6: a healthy cluster froze, because " + cluster->freeze->reason);
  for (const auto& [name, settings] : person.sequences()) {
    const Sequence& sequence = world.store.Peek(KeyOf<Sequence>(name))->As<Sequence>();
    if (!sequence.suspects.empty() || sequence.namesake)
      checker.Report("P6: a healthy cluster doubts " + name);
  }
}

void ScenarioContext::ExpectNamed(const std::set<std::string>& sequences) {
  for (const auto& [sequence, id] : checker.Duplicates()) {
    if (!sequences.contains(sequence)) continue;
    const Whois request{.sequence = sequence, .id = id};
    const Result<Provenance> found =
        world.Ask(0, [request](Allocator& core) { return core.leases().Trace(request); });
    if (!found || !found->suspect)
      checker.Report(fmt::format("P1: {} issued {} twice, and whois does not say so", sequence, id));
  }
}

}  // namespace idlease::sim
