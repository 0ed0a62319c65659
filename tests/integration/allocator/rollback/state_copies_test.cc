// State directories that people copy, move and put back, and disks that go back to a snapshot.
#include <csignal>

#include "tests/integration/operator.h"

namespace idlease::test {
namespace {

namespace fs = std::filesystem;

class StateCopies : public testing::Test {
 protected:
  StateCopies() { CreateEveryKind(deployment); }

  // In the deployment's directory, where the state is `allocator0`.
  void Shell(const std::string& script) const {
    MustExecute({"env", "-C", deployment.home.path(), "bash", "-ec", script});
  }

  void DrawFromANewAgent(std::size_t agent = 0) {
    deployment.agents[agent].process.Restart();
    tables.DrawEveryKind(deployment, agent);
  }

  // A snapshot of a disk keeps each file's inode and birth time. So does a link, and writing in place.
  void TakeDiskSnapshot() {
    allocator.Stop();
    Shell(
        "mkdir snapshot && cp allocator0/*.db snapshot && shopt -s nullglob && for m in allocator0/marker.*; "
        "do ln $m snapshot; done");
    allocator.Start();
  }
  void RestoreDiskSnapshot() {
    allocator.Kill();
    Shell(
        "rm -f allocator0/{marker.*,*-journal} && cp snapshot/*.db allocator0 && shopt -s nullglob && for m "
        "in "
        "snapshot/marker.*; do ln $m allocator0; done");
  }

  void RecoverUnwitnessed() const {
    EXPECT_TRUE(Exits(FollowRunbook(deployment, "recover.sh"), 1, "--margin"));
    EXPECT_TRUE(Exits(FollowRunbook(deployment, "recover_unwitnessed.sh", {{"1h", "4s"}}), 0));
  }

  Deployment deployment{{.agents = 2}};
  Process& allocator = deployment.allocators[0].process;
  Tables tables;
};

struct Way {
  const char* name;
  const char* save;
  const char* put_back;
};

class PutBack : public StateCopies, public testing::WithParamInterface<Way> {};

INSTANTIATE_TEST_SUITE_P(
    StateCopies, PutBack,
    testing::Values(
        Way{"ByCp", "cp -a allocator0 saved", "rm -r allocator0 && cp -a saved allocator0"},
        Way{"ByCpOverIt", "cp -a allocator0 saved", "cp -a saved/. allocator0"},
        Way{"ByMv", "cp -a allocator0 saved", "rm -r allocator0 && mv saved allocator0"},
        Way{"ByTarOverIt", "tar cf saved.tar allocator0", "tar xf saved.tar"},
        Way{"ByRsync", "rsync -a allocator0/ saved", "rsync -ac --delete --inplace saved/ allocator0"},
        Way{"TheDatabasesAlone", "mkdir saved && cp allocator0/*.db saved", "cp saved/*.db allocator0"}),
    [](const auto& info) { return info.param.name; });

TEST_P(PutBack, LeasesNothingUntilARecovery) {
  tables.DrawEveryKind(deployment);
  allocator.Stop();
  Shell(GetParam().save);
  allocator.Start();
  DrawFromANewAgent();
  allocator.Stop();
  for (Deployment::Daemon& agent : deployment.agents) agent.process.Kill();
  Shell(GetParam().put_back);
  for (int starts = 0; starts < 2; ++starts) {  // Nor after a restart.
    allocator.Restart();
    deployment.agents[0].process.Restart();
    ASSERT_TRUE(Exits(TryNext(deployment, "orders"), 1, "is a copy"));
  }
  EXPECT_EQ(AwaitStatus(deployment, "store_copied").status, 1);
  RecoverUnwitnessed();
  DrawFromANewAgent();
  EXPECT_TRUE(tables.AreUnique());
}

TEST_F(StateCopies, ARestartAPowerCutAChownOrARenameIsNoCopy) {
  for (const char* change :
       {"true",
        R"sh(chown -R "$(id -u):$(id -g)" allocator0 && chmod -R go-rwx allocator0 && touch allocator0/*)sh",
        "mv allocator0 elsewhere && ln -s elsewhere allocator0",
        "mv allocator0/marker.* allocator0/marker.1"}) {  // A power cut can undo renames.
    tables.DrawEveryKind(deployment);
    allocator.Kill();
    Shell(change);
    allocator.Start();
    deployment.agents[0].process.Restart();
    ExpectHealthy(deployment);
  }
  EXPECT_FALSE(Has(allocator.Log(), "store_copied"));
  EXPECT_TRUE(tables.AreUnique());
}

TEST_F(StateCopies, AMovedDirectoryNeedsOnlyTheWordThatItWasMoved) {
  tables.DrawEveryKind(deployment);
  deployment.agents[0].process.Stop();
  const std::string next = At(deployment.Do({"sequence", "show", "orders", "--json"}), "/next");
  allocator.Stop();
  Shell("cp -a allocator0 moved && rm -r allocator0 && mv moved allocator0");
  allocator.Start();
  AwaitStatus(deployment, "--moved");
  EXPECT_TRUE(Exits(FollowRunbook(deployment, "moved.sh"), 0));
  EXPECT_EQ(At(deployment.Do({"sequence", "show", "orders", "--json"}), "/next"), next);
  DrawFromANewAgent();
  ExpectHealthy(deployment);
  EXPECT_TRUE(tables.AreUnique());
}

TEST_F(StateCopies, OneThatWasPouredOverItsLaterSelfCannotPassForMoved) {
  Shell("cp -a allocator0 saved");
  DrawFromANewAgent();
  allocator.Stop();
  Shell("cp -a saved/. allocator0");
  allocator.Start();
  AwaitStatus(deployment, "put back");
  EXPECT_TRUE(Exits(FollowRunbook(deployment, "moved.sh"), 1, "does not apply"));
}

TEST_F(StateCopies, AfterADiskSnapshotTheRunningAgentsAreHeardBeforeTheFirstLease) {
  TakeDiskSnapshot();
  tables.DrawEveryKind(deployment);
  deployment.agents[0].process.Signal(SIGSTOP);  // So that the new agent asks first.
  deployment.agents[1].process.Restart();
  RestoreDiskSnapshot();
  allocator.Start();
  Eventually([&] { return deployment.Try({"sequence", "list"}).status == 0; });
  Process asker(deployment.Cli({"next", "orders"}, 1), deployment.home / "asker.log");
  asker.Start();
  std::this_thread::sleep_for(300ms);
  deployment.agents[0].process.Signal(SIGCONT);
  EXPECT_EQ(asker.Wait(), 1) << asker.Log();

  AwaitStatus(deployment, "store_frozen");
  RecoverUnwitnessed();
  tables.DrawEveryKind(deployment, 1);
  tables.DrawEveryKind(deployment, 0);
  EXPECT_TRUE(tables.AreUnique());
}

TEST_F(StateCopies, WhatADiskSnapshotLeasedTwiceIsNamedAndRecalled) {
  TakeDiskSnapshot();
  for (const char* name : {"orders", "links"}) tables.Draw(deployment, name, 0, 10);
  deployment.agents[0].process.Signal(SIGSTOP);
  RestoreDiskSnapshot();
  allocator.Start();
  for (const char* name : {"orders", "links"}) tables.Draw(deployment, name, 1, 10);  // It catches up.
  ASSERT_EQ(tables.duplicates["orders"].size(), 10U);
  ASSERT_EQ(tables.duplicates["links"].size(), 10U);

  deployment.agents[0].process.Signal(SIGCONT);
  ASSERT_EQ(AwaitStatus(deployment, "may have been issued twice").status, 1);
  const Output recovered = FollowRunbook(deployment, "recover_unwitnessed.sh", {{"1h", "4s"}});
  EXPECT_TRUE(Has(recovered.out, "the IDs 1 to 1000000 of orders may have been issued twice"))
      << recovered.err;
  for (const auto& [name, ids] : std::exchange(tables.duplicates, {}))
    EXPECT_TRUE(Has(deployment.Do({"whois", name, ids.back()}), "may have been issued twice"));
  EXPECT_TRUE(Has(FollowRunbook(deployment, "duplicates.sh").out, "counter values 0 to"));

  deployment.Do({"sequence", "resume", "orders"});  // It returns once both agents have heard.
  for (const std::size_t agent : {0U, 1U}) tables.DrawEveryKind(deployment, agent);
  EXPECT_TRUE(tables.AreUnique());
  EXPECT_FALSE(Has(deployment.Do({"whois", "orders", tables.Draw(deployment, "orders", 0, 1)[0]}), "twice"));
  EXPECT_TRUE(Eventually([&] { return deployment.Try({"status"}).status == 0; }));
}

TEST_F(StateCopies, ADamagedWitnessIsMovedAsideAndRecoveredFrom) {
  tables.DrawEveryKind(deployment);
  allocator.Stop();
  WriteFile(deployment.Secret("witness.db"), "rubbish");
  allocator.Start();
  EXPECT_EQ(allocator.Wait(), 1);
  fs::rename(deployment.Secret("witness.db"), deployment.home / "aside");
  allocator.Start();
  AwaitStatus(deployment, "store_unvouched");
  RecoverUnwitnessed();
  DrawFromANewAgent();
  EXPECT_TRUE(tables.AreUnique());
}

TEST(StateCopiesOnZooKeeper, OneThatIsCopiedForASecondAllocatorJoinsAsANewOne) {
  Deployment deployment({.zookeepers = 1});
  CreateEveryKind(deployment);
  MustExecute({"cp", "-a", deployment.home / "allocator0", deployment.home / "allocator1"});
  deployment.AddAllocator();
  ExpectHealthy(deployment);
  const std::string list = deployment.Do({"allocator", "list", "--json"});
  EXPECT_NE(At(list, "/allocators/0/id"), At(list, "/allocators/1/id"));
}

}  // namespace
}  // namespace idlease::test
