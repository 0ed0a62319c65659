// Recoveries and changes, by the commands of docs/runbooks.md. The tests of copies follow the rest of that
// page.
#include <csignal>

#include "common/api/fleet.h"
#include "tests/integration/operator.h"

namespace idlease::test {
namespace {

TEST(Runbooks, AWipedStoreIsRecoveredFromTheWitnessForEveryKind) {
  Deployment deployment;
  CreateEveryKind(deployment);
  Tables tables;
  tables.DrawEveryKind(deployment);
  std::filesystem::remove(deployment.Secret("store.db"));
  AwaitStatus(deployment, "store_missing");
  EXPECT_TRUE(Exits(FollowRunbook(deployment, "recover.sh"), 0));
  deployment.agents[0].process.Restart();
  tables.DrawEveryKind(deployment);
  EXPECT_TRUE(tables.AreUnique());
}

TEST(Runbooks, TheCommandsForAFullSequenceOrPoolRun) {
  Deployment deployment;
  CreateEveryKind(deployment);
  Tables tables;
  tables.DrawEveryKind(deployment);
  for (const std::string& name : kKinds)
    EXPECT_TRUE(Has(FollowRunbook(deployment, "running_out.sh", {{"orders", name}}).out, "SERVED"));
  EXPECT_TRUE(Has(FollowRunbook(deployment, "workers.sh").out, "agent0"));
  EXPECT_TRUE(Exits(FollowRunbook(deployment, "more_room.sh"), 0));
  EXPECT_EQ(tables.Draw(deployment, "links5")[0].size(), 5U);
}

TEST(Recovery, AReserveThatWasRaisedAfterTheBackupIsNotInferredFromIt) {
  Deployment lost;
  lost.Do({"sequence", "create", "events", "--kind", "snowflake", "--bits", "41,0,0,12", "--reserve", "2s"});
  lost.Do({"backup", lost.home / "backup"});
  lost.Do({"sequence", "set", "events", "--reserve", "30m"});
  lost.Next("events");
  lost.allocators[0].process.Kill();

  Deployment next;
  next.Do({"restore", lost.home / "backup", "--replace", "--yes"});
  ASSERT_TRUE(Exits(next.Try({"recover", "--margin", "1", "--yes"}), 1,
                    "--hold-workers: twice the longest reserve that was ever set, which is 1h"));
  next.Do({"recover", "--margin", "1", "--hold-workers", "1h", "--yes"});
  EXPECT_EQ(AwaitStatus(next, "workers_held (events)").status, 1);
  EXPECT_TRUE(
      Eventually([&] { return Exits(next.Try({"next", "events"}), 1, "holds back the worker IDs"); }));
  EXPECT_TRUE(Has(next.Do({"worker", "list", "events"}), "0 free, since a recovery holds them back until"));

  lost.agents[0].process.Kill();
  EXPECT_TRUE(Has(FollowRunbook(next, "end_wait.sh").out, "Snowflake IDs resume at"));
  EXPECT_GT(next.Next("events"), 0);
  EXPECT_TRUE(Has(FollowRunbook(next, "end_wait.sh").out, "nothing to recover"));
}

TEST(Recovery, EachSnowflakeSequenceWaitsOnlyForItsOwnLeases) {
  Deployment deployment;
  deployment.Do({"sequence", "create", "old", "--reserve", "7d"});
  deployment.Do({"sequence", "retire", "old", "--yes"});
  for (const char* name : {"slow", "quick"})
    deployment.Do({"sequence", "create", name, "--kind", "snowflake"});
  deployment.allocators[0].process.Stop();
  std::filesystem::remove(deployment.Secret("witness.db"));
  deployment.allocators[0].process.Start();
  AwaitStatus(deployment, "store_unvouched");
  EXPECT_TRUE(Exits(deployment.Try({"recover", "--yes"}), 1, "which is 1h"));
  EXPECT_TRUE(Exits(deployment.Try({"recover", "--yes", "--hold-workers", "old=1s"}), 2, "Snowflake"));
  EXPECT_TRUE(
      Exits(deployment.Try({"recover", "--yes", "--hold-workers", "quick=1s"}), 1, "worker IDs of slow"));
  deployment.Do({"recover", "--yes", "--hold-workers", "2h", "--hold-workers", "quick=1s"});
  deployment.Do({"sequence", "create", "new", "--kind", "snowflake"});
  for (const char* name : {"new", "quick"}) EXPECT_GT(deployment.Next(name), 0);
  EXPECT_TRUE(Exits(deployment.Try({"next", "slow"}), 1, "holds back"));
}

TEST(Recovery, ARetiredAllocatorsWitnessIsNotAskedFor) {
  Deployment deployment({.zookeepers = 1, .allocators = 2});
  CreateEveryKind(deployment);
  deployment.zookeeper->Snapshot();
  Tables tables;
  tables.DrawEveryKind(deployment);
  std::string id;
  for (const AllocatorInfo& info :
       Must(FromJson<AllocatorList>(deployment.Do({"allocator", "list", "--json"}))).allocators) {
    if (deployment.Url(1).ends_with(info.address)) id = info.id;
  }
  EXPECT_TRUE(Exits(deployment.Try({"allocator", "retire", "typo"}), 1, "no allocator"));
  EXPECT_TRUE(Exits(deployment.Try({"allocator", "retire", id}), 1, "stop it"));
  deployment.allocators[1].process.Kill();
  EXPECT_TRUE(
      Eventually([&] { return FollowRunbook(deployment, "retire.sh", {{"ALLOCATOR_ID", id}}).status == 0; }));
  EXPECT_FALSE(Has(deployment.Do({"allocator", "retire", id}), id));

  deployment.zookeeper->RestoreSnapshot();  // In which it is still a member.
  AwaitStatus(deployment, "store_frozen");
  EXPECT_TRUE(Exits(FollowRunbook(deployment, "recover.sh"), 0));
  deployment.agents[0].process.Restart();
  tables.DrawEveryKind(deployment);
  EXPECT_TRUE(tables.AreUnique());
}

class Obedience : public testing::TestWithParam<std::size_t> {};

INSTANTIATE_TEST_SUITE_P(Stores, Obedience, testing::Values(0U, 1U),
                         [](const auto& info) { return info.param == 0 ? "Sqlite" : "ZooKeeper"; });

TEST_P(Obedience, AFloorRightAfterAnAllocatorsRestartSucceedsOnlyOnceEveryAgentHasObeyed) {
  Deployment deployment({.zookeepers = GetParam(), .allocators = GetParam() + 1, .agents = 0});
  deployment.Do({"sequence", "create", "orders"});
  deployment.AddAgent();
  EXPECT_EQ(deployment.Next("orders"), 1);
  for (Deployment::Daemon& allocator : deployment.allocators) {
    allocator.process.Kill();
    allocator.process.Start();
  }
  Eventually([&] { return deployment.Try({"sequence", "list"}).status == 0; });
  EXPECT_TRUE(Exits(deployment.Try({"sequence", "set", "orders", "--floor", "50000000", "--yes"}), 0));
  EXPECT_EQ(deployment.Next("orders"), 50'000'000);
}

TEST(SilentAgent, OneThatIsSilentOrWasNeverListedFailsTheCommandUntilItIsReplaced) {
  Deployment deployment({.agents = 0});
  deployment.Do({"sequence", "create", "orders"});
  Process& agent = deployment.AddAgent().process;
  deployment.Next("orders");
  agent.Signal(SIGSTOP);
  deployment.allocators[0].process.Kill();
  deployment.allocators[0].process.Start();
  Eventually([&] { return deployment.IsReady(0); });
  for (int tries = 0; tries < 2; ++tries)
    EXPECT_TRUE(Exits(deployment.Try({"sequence", "pause", "orders"}), 1, "agent0 (instance"));
  agent.Kill();
  agent.Start();
  deployment.AwaitReady();
  EXPECT_TRUE(Exits(deployment.Try({"sequence", "pause", "orders"}), 0));
}

}  // namespace
}  // namespace idlease::test
