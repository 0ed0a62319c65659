// A healthy cluster under real faults: no duplicate, no freeze, and no help from an operator.
#include <csignal>

#include "tests/integration/expectations.h"
#include "tests/support/chaos.h"

namespace idlease::test {
namespace {

const Shape kThreeTwoThree{.zookeepers = 3, .allocators = 2, .agents = 3};

// Has a new agent lease both kinds, which shows that leasing works.
void ExpectLeasing(Deployment& deployment, const Load& load) {
  deployment.agents[0].process.Restart();
  EXPECT_TRUE(load.AwaitProgress());
}

TEST(Cluster, KillingOneOfEachUnderLoadRepeatsNoneOfTenMillionIdsOfEachKind) {
  Deployment deployment(kThreeTwoThree);
  deployment.CreateSequences();
  Load load(deployment, 2000, 4ms);
  ZooKeeper& zookeeper = *deployment.zookeeper;
  std::int64_t goal = 0;
  const auto issue = [&] {
    return Eventually([&, least = goal += 1'500'000] { return load.LeastIssued() >= least; }, 120s);
  };
  ASSERT_TRUE(issue());
  for (Process* victim : {&zookeeper.server(zookeeper.Leader()), &deployment.allocators[0].process,
                          &deployment.agents[1].process}) {
    victim->Kill();
    if (victim != &deployment.agents[1].process) ExpectLeasing(deployment, load);
    ASSERT_TRUE(issue());
    victim->Start();
    ASSERT_TRUE(issue());
    deployment.AwaitReady();
  }
  EXPECT_GE(load.LeastIssued(), 10'000'000);
  ExpectUniqueAndRising(load);
  ExpectHealthy(deployment);
}

TEST(Cluster, ASeededScheduleOfEveryFaultRepeatsNothing) {
  Deployment deployment(kChaosShape);
  deployment.CreateSequences({"--reserve", "10s"});
  deployment.Do({"sequence", "set", "orders", "--block-size", "10000"});
  Load load(deployment, 500, 10ms);
  Chaos(deployment, 1).Round();
  ExpectLeasing(deployment, load);
  ExpectUniqueAndRising(load);
  ExpectHealthy(deployment);
  ExpectQuiet(deployment);
}

TEST(Cluster, RidesOutARollingRestartANewAllocatorAndALossOfPower) {
  Deployment deployment({.zookeepers = 3, .allocators = 2});
  deployment.CreateSequences();
  Load load(deployment, 100, 10ms);
  for (Deployment::Daemon& allocator : deployment.allocators) {
    EXPECT_EQ(allocator.process.Stop(), 0);
    allocator.process.Start();
    deployment.AwaitReady();
  }
  deployment.AddAllocator();
  ExpectHealthy(deployment);
  EXPECT_TRUE(Eventually(
      [&] { return At(MustExecute(deployment.CliAt(2, {"status", "--json"})), "/agents/live") == "1"; }));

  deployment.zookeeper->Kill();
  for (Deployment::Daemon& allocator : deployment.allocators) allocator.process.Restart();
  deployment.agents[0].process.Restart();
  // ZooKeeper now starts later than the allocators.
  EXPECT_TRUE(Eventually([&] { return Has(deployment.Try({"status"}).out, "cannot reach ZooKeeper"); }));
  deployment.zookeeper->Start();
  ExpectUniqueAndRising(load);
  ExpectHealthy(deployment);
}

TEST(Cluster, ASplitEnsembleWithALaggingFollowerRepeatsNothing) {
  Deployment deployment(kThreeTwoThree);
  deployment.CreateSequences({"--reserve", "2s"});
  deployment.Do({"sequence", "set", "orders", "--block-size", "1000"});
  ZooKeeper& zookeeper = *deployment.zookeeper;
  const std::size_t leader = zookeeper.Leader();
  const std::size_t follower = (leader + 1) % 3;
  for (const std::size_t side : {0U, 1U}) {
    Process& allocator = deployment.allocators[side].process;
    allocator.command.back() = fmt::format("127.0.0.1:{}", zookeeper.port(side == 0 ? follower : leader));
    allocator.Restart();
    deployment.AwaitReady();
  }
  Load load(deployment, 100, 5ms);
  ASSERT_TRUE(load.AwaitProgress());
  zookeeper.Isolate(follower, true);
  EXPECT_TRUE(Eventually([&] { return !deployment.IsReady(0); }));
  ExpectLeasing(deployment, load);
  zookeeper.Isolate(follower, false);
  ExpectHealthy(deployment);
  ExpectUniqueAndRising(load);
}

TEST(Cluster, AnAllocatorOutlivesItsSession) {
  Deployment deployment({.zookeepers = 1});
  deployment.CreateSequences();
  deployment.allocators[0].process.Signal(SIGSTOP);
  ASSERT_TRUE(Eventually([&] { return deployment.zookeeper->CountConnections() == 0; }));
  deployment.allocators[0].process.Signal(SIGCONT);
  EXPECT_GT(deployment.Next("orders"), 0);
  EXPECT_TRUE(Has(deployment.allocators[0].process.Log(), "connected to ZooKeeper"));
  ExpectHealthy(deployment);
}

TEST(Cluster, TheOnlyAllocatorMayBeKilledAtAnyInstant) {
  for (const std::size_t zookeepers : {0U, 1U}) {
    Deployment deployment({.zookeepers = zookeepers});
    deployment.CreateSequences({"--reserve", "2s"});
    deployment.Do({"sequence", "set", "orders", "--block-size", "10"});
    Load load(deployment, 100, 1ms);
    Random random(1);
    for (int i = 0; i < 50; ++i) {
      std::this_thread::sleep_for(Duration(random.Between(0, 200)));
      deployment.allocators[0].process.Restart();
    }
    ExpectLeasing(deployment, load);
    ExpectUniqueAndRising(load);
    ExpectHealthy(deployment);
  }
}

TEST(Cluster, SteadyCallersSeeNoErrorThroughAnOutageOfTheReserve) {
  constexpr Duration kReserve = 16s;
  Deployment deployment({.zookeepers = 1, .allocators = 2, .agents = 2});
  deployment.CreateSequences({"--reserve", FormatDuration(kReserve)});
  deployment.Do({"sequence", "set", "orders", "--block-size", "100"});
  Load load(deployment, 10, 20ms);
  ASSERT_TRUE(load.AwaitProgress());
  std::this_thread::sleep_for(kReserve / 2 + 1s);
  for (Deployment::Daemon& allocator : deployment.allocators) allocator.process.Kill();
  deployment.zookeeper->Kill();
  std::this_thread::sleep_for(kReserve - 1s);
  const Findings findings = ExpectUniqueAndRising(load);
  EXPECT_EQ(findings.refusals + findings.disconnections, 0) << findings.last_refusal;

  EXPECT_TRUE(Eventually([&] { return Exits(deployment.Try({"next", "events"}), 1, "UNAVAILABLE"); }));
  deployment.zookeeper->Start();
  for (Deployment::Daemon& allocator : deployment.allocators) allocator.process.Start();
  EXPECT_GT(deployment.Next("events"), 0);
}

TEST(Cluster, AFullDiskStopsLeasingAndSaysSoUntilThereIsRoom) {
  Deployment deployment({.zookeepers = 1, .fragile = true});
  deployment.CreateSequences();
  deployment.FillDisk(0, true);
  EXPECT_TRUE(Exits(deployment.Try({"next", "orders"}), 1, "disk is full"));
  EXPECT_TRUE(Has(deployment.Try({"status"}).out, "witness_failing"));
  deployment.FillDisk(0, false);
  EXPECT_LE(deployment.Next("orders"), 1'000'001);  // One block at most was abandoned.
  ExpectHealthy(deployment);
}

TEST(Cluster, AStepOfTheRealClockMovesNoId) {
  Deployment deployment({.zookeepers = 1, .fragile = true});
  deployment.CreateSequences();
  const std::int64_t first = deployment.Next("events");
  Load load(deployment, 10, 5ms);
  for (const Duration step : {Duration(-2min), Duration(365 * 24h)}) {
    deployment.agents[0].SetClock(step);
    EXPECT_TRUE(
        Eventually([&] { return Has(deployment.Try({"status"}).out, step < 0s ? "behind" : "ahead of"); }));
    EXPECT_LT((deployment.Next("events") - first) >> 22, Duration(10min).count());
  }
  EXPECT_EQ(ExpectUniqueAndRising(load).refusals, 0);
  deployment.agents[0].process.Restart();
  EXPECT_TRUE(
      Eventually([&] { return Exits(deployment.Try({"next", "events"}), 1, "check their time sync"); }));
}

}  // namespace
}  // namespace idlease::test
