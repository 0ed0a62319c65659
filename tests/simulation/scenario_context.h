#pragma once

#include "tests/simulation/fault_injector.h"
#include "tests/simulation/load.h"
#include "tests/simulation/operator.h"

namespace idlease::sim {

// What a scenario plays with: a running cluster with sequences, callers, faults and an operator.
struct ScenarioContext {
  // `reserve` is that of its sequences. `roomy` ones do not run out, and have steady callers.
  ScenarioContext(std::uint64_t seed, const WorldSetup& world_setup, Duration reserve, bool roomy);

  // Ends the faults. Every caller, and a new agent, must then be served within a bound.
  void ExpectService(bool with_recoveries);
  void ExpectNeverFrozen();
  // `whois` must warn of the duplicates that were excused, of these sequences.
  void ExpectNamed(const std::set<std::string>& sequences);

  WorldSetup setup;
  World world;
  Timeline& timeline = world.timeline;
  Random& random = timeline.random;
  Checker& checker = world.checker;
  FaultInjector injector{world};
  Operator person{world};
  std::optional<Site> other_site;
  Checker other_checker{timeline};  // For the IDs of that one.
  std::optional<Load> load;
  std::size_t pool = 0;  // How many worker IDs there are.

 private:
  void CreateSequences(Duration reserve, bool roomy);
};

}  // namespace idlease::sim
