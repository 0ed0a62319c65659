// soak [DURATION [SEED]]: real processes under load and a seeded schedule of faults, for 30 minutes by
// default.
#include "common/api/sequences.h"
#include "common/base/text.h"
#include "common/io/host.h"
#include "tests/support/admin.h"
#include "tests/support/chaos.h"
#include "tests/support/load.h"
#include "tests/support/must.h"

namespace idlease::test {
namespace {

constexpr std::int64_t kLeastIdsPerSecond = 1'000'000'000 / 1800 + 1;  // A billion in half an hour.
constexpr std::int64_t kMostGrowth = 2 * kMiB;
// 32 worker IDs with a few pages each, the block ledger's pages, and the fixed records.
constexpr std::int64_t kMostZnodes = 400;

bool Soak(Duration length, std::uint64_t seed) {
  Deployment deployment(kChaosShape);
  deployment.Do({"sequence", "create", "orders", "--reserve", "20s"});
  deployment.Do(
      {"sequence", "create", "events", "--reserve", "20s", "--kind", "snowflake", "--layout", "twitter"});
  deployment.Do({"sequence", "create", "links", "--reserve", "20s", "--kind", "code"});
  const auto memory = [&] {
    return std::pair(deployment.allocators[0].process.ResidentBytes(),
                     deployment.agents[0].process.ResidentBytes());
  };
  Load load(deployment, 4000, 20ms, 100);
  Chaos chaos(deployment, seed);
  std::optional<std::pair<std::int64_t, std::int64_t>> warm;
  for (const BootTime end = ReadBootClock() + length; ReadBootClock() < end;) {
    chaos.Round();
    deployment.AwaitReady();

    if (!warm) warm = memory();
    fmt::print("{} IDs of each kind or more; allocator {} kB, agent {} kB\n", load.LeastIssued(),
               memory().first / 1000, memory().second / 1000);
    std::fflush(stdout);
  }
  const bool resumed = load.AwaitProgress();
  const Findings findings = load.Finish();
  const std::int64_t growth = std::max(memory().first - warm->first, memory().second - warm->second);
  const std::int64_t znodes = deployment.zookeeper->CountZnodes();
  fmt::print("{}\nMemory grew by {} kB at most after the first round. ZooKeeper holds {} znodes.\n",
             findings.Text(), growth / 1000, znodes);
  // The first agent is never killed, so only stalls and lost replies could cost it anything.
  const std::int64_t lost_leases = load.CountLostLeases(deployment, 0);
  const Capacity orders = Must(Admin(deployment).Call(GetCapacity{.sequence = "orders"})).sequences.at(0);
  fmt::print("The agent that was never killed lost {} leases of orders. With the kills, {} IDs are wasted.\n",
             lost_leases, orders.wasted.value());
  const bool healthy =
      Eventually([&] { return deployment.Try({"status"}).out.starts_with("health     healthy\n"); });
  fmt::print("{}", deployment.Try({"status"}).out);
  return resumed && healthy && lost_leases == 0 && findings.codes > 0 &&
         findings.issued >= kLeastIdsPerSecond * (length / 1s) && findings.duplicates == 0 &&
         findings.out_of_order == 0 && growth <= kMostGrowth && znodes <= kMostZnodes;
}

}  // namespace
}  // namespace idlease::test

int main(int argc, char** argv) try {
  using namespace idlease;
  const Duration length = std::max<Duration>(Must(ParseDuration(argc > 1 ? argv[1] : "30m")), 1s);
  const bool passed =
      test::Soak(length, static_cast<std::uint64_t>(Must(ParseInteger(argc > 2 ? argv[2] : "1", 0))));
  fmt::print("The soak {}.\n", passed ? "passed" : "FAILED");
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "soak: %s\n", error.what());
  return 1;
}
