// simulate FIRST COUNT   runs COUNT seeds from FIRST, and stops at the first broken promise
// simulate SEED          replays one seed, with its trace
#include "common/base/text.h"
#include "tests/simulation/run_seed.h"

int main(int argc, char** argv) {
  using namespace idlease;
  const auto first = argc > 1 ? ToInteger(argv[1]) : std::nullopt;
  const auto count = argc > 2 ? ToInteger(argv[2]) : 1;
  if (argc > 3 || !first || !count || *count < 1) {
    fmt::print(stderr, "Usage: simulate FIRST COUNT, or simulate SEED to replay one with its trace\n");
    return 2;
  }
  sim::Outcome total;
  for (std::int64_t seed = *first; seed < *first + *count; ++seed) {
    const sim::Outcome outcome = sim::RunSeed(static_cast<std::uint64_t>(seed), argc == 2);
    if (outcome.violation) {
      fmt::print("Seed {0} fails: {1}\nReplay it with: {2} {0}\n", seed, *outcome.violation, argv[0]);
      return 1;
    }
    total.ids += outcome.ids;
    total.writes += outcome.writes;
    total.recoveries += outcome.recoveries;
  }
  fmt::print("{} seeds kept every promise, through {} IDs, {} store writes and {} recoveries.\n", *count,
             total.ids, total.writes, total.recoveries);
}
