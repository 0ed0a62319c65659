// Second clusters: those that provisioning makes by mistake, staging copies, and replacements.
#include <csignal>

#include "tests/integration/operator.h"

namespace idlease::test {
namespace {

namespace fs = std::filesystem;

Shape WithSecretsOf(const Deployment& other) {
  return {.agents = 0, .init_options = {"--secrets-from", other.home / "allocator0"}};
}

// The first allocator's state is lost, and provisioning runs `init` again. With `same_secrets`, it gives the
// old ones.
void ProvisionAgain(Deployment& deployment, bool same_secrets) {
  Deployment::Daemon& allocator = deployment.allocators[0];
  allocator.process.Kill();
  fs::rename(allocator.directory, deployment.home / "lost");
  MustExecute(
      Words{ProgramPath("idlease-allocator"), "init", "--if-needed", "--state-dir", allocator.directory} +
      (same_secrets ? Words{"--secrets-from", deployment.home / "lost"} : Words()));
  allocator.process.Start();
  Eventually([&] { return deployment.Try({"sequence", "list"}).status == 0; });
}

// Makes the address of `from`'s allocator lead to that of `to` instead, until the result is destroyed.
class Detour {
 public:
  Detour(Deployment& from, Deployment& to)
      : from_(from.allocators[0]), to_(to.allocators[0]), command_(to_.process.command) {
    from_.process.Stop();
    to_.process.Stop();
    *std::next(std::ranges::find(to_.process.command, "--listen")) = fmt::format("127.0.0.1:{}", from_.port);
    to_.process.Start();
  }
  Detour(const Detour&) = delete;
  ~Detour() {
    to_.process.Stop();
    to_.process.command = command_;
    to_.process.Start();
    from_.process.Start();
  }

 private:
  Deployment::Daemon& from_;
  Deployment::Daemon& to_;
  Words command_;
};

class LostCluster : public testing::Test {
 protected:
  LostCluster() {
    fs::create_directory(filters);
    CreateEveryKind(deployment);
    tables.DrawEveryKind(deployment);
    tables.Draw(deployment, "links", 0, 50'000);
  }

  void ExportCodes() {
    WriteFile(deployment.home / "codes.txt", tables.Export("links"));
    fs::create_directory_symlink(filters, deployment.home / "filters");
  }

  void ExpectNewIdsOfEveryKind() {
    deployment.agents[0].process.Restart();
    tables.DrawEveryKind(deployment);
    tables.Draw(deployment, "links", 0, 50'000);
    EXPECT_TRUE(tables.AreUnique());
  }

  TemporaryDirectory scratch;
  const Path filters = scratch / "filters";
  Deployment deployment{{.agents = 2, .agent_options = {"--filter-dir", filters}}};
  Tables tables;
};

TEST_F(LostCluster, ProvisioningItAgainLeasesNothingThatAnOldAgentHolds) {
  ProvisionAgain(deployment, true);
  ASSERT_TRUE(Exits(deployment.Try({"sequence", "create", "orders"}), 1, "from an older cluster"));
  EXPECT_TRUE(Exits(deployment.Try({"sequence", "create", "links", "--kind", "code", "--length", "4"}), 1,
                    "--taken"));
  EXPECT_EQ(AwaitStatus(deployment, "other_cluster (agent0)").status, 1);
  EXPECT_TRUE(Has(deployment.allocators[0].process.Log(), "other_cluster"));

  deployment.Do({"sequence", "create", "invoices"});
  EXPECT_EQ(deployment.Next("invoices", 1), 1);  // That agent had nothing of the old cluster's.
  EXPECT_TRUE(Exits(deployment.Try({"next", "invoices"}, 0), 1, "another"));
}

TEST_F(LostCluster, ASequenceThatWasCreatedBeforeTheOldAgentWasHeardIsPausedUntilItIsSafe) {
  deployment.agents[0].process.Signal(SIGSTOP);
  ProvisionAgain(deployment, true);
  CreateEveryKind(deployment);
  deployment.agents[0].process.Signal(SIGCONT);
  AwaitStatus(deployment, "other_cluster (links)");
  AwaitStatus(deployment, "other_cluster (orders)");
  for (Deployment::Daemon& agent : deployment.agents) agent.process.Stop();
  deployment.allocators[0].process.Restart();
  deployment.agents[1].process.Start();
  EXPECT_TRUE(Eventually([&] { return Exits(TryNext(deployment, "orders", 1), 1, "PAUSED"); }));
  EXPECT_TRUE(Exits(TryNext(deployment, "orders", 1), 1, "could repeat the IDs of an older cluster"));
  EXPECT_TRUE(Exits(deployment.Try({"sequence", "resume", "orders"}), 1, "--floor"));

  ExportCodes();
  EXPECT_TRUE(Exits(FollowRunbook(deployment, "resume_namesake.sh"), 0));
  ExpectNewIdsOfEveryKind();
}

TEST_F(LostCluster, AnOldAgentThatHasNoTokenOfTheNewClusterShowsInItsStatus) {
  fs::copy_file(deployment.Secret("agent.token"), scratch / "agent.token");
  Words& command = deployment.agents[0].process.command;
  *std::next(std::ranges::find(command, "--token-file")) = scratch / "agent.token";
  ExpectNewIdsOfEveryKind();
  ProvisionAgain(deployment, false);
  EXPECT_EQ(AwaitStatus(deployment, "unknown_agent").status, 1);
}

TEST_F(LostCluster, TheRunbookWithoutABackupIsRightForEveryKind) {
  for (Deployment::Daemon& agent : deployment.agents) agent.process.Stop();
  ProvisionAgain(deployment, false);
  ExportCodes();
  EXPECT_TRUE(Exits(FollowRunbook(deployment, "no_backup.sh"), 0));
  ExpectNewIdsOfEveryKind();
}

TEST_F(LostCluster, TheRunbookWithABackupIsRightForEveryKind) {
  EXPECT_TRUE(Exits(Follow(deployment, "docs/running.md", "backup.sh"), 0));
  ExpectNewIdsOfEveryKind();
  ProvisionAgain(deployment, false);
  EXPECT_TRUE(
      Exits(deployment.Try({"restore", deployment.home / "idlease.backup", "--yes"}), 1, "--replace"));
  EXPECT_TRUE(Exits(FollowRunbook(deployment, "replace.sh", {{"1h", "4s"}}), 0));
  tables.DrawEveryKind(deployment);  // The old agent carries on.
  ExpectNewIdsOfEveryKind();
}

TEST(TwoClusters, AnAgentThatIsGivenAnAllocatorOfEachUsesNeitherAndNamesBoth) {
  Deployment first({.agents = 0});
  Deployment second(WithSecretsOf(first));
  for (const Deployment* cluster : {&first, &second}) cluster->CreateSequences();
  first.AddAgent({"--allocator", second.Url(0)});
  const Output refusal = TryNext(first, "orders");
  ASSERT_TRUE(Exits(refusal, 1, "different clusters"));
  for (const Deployment* cluster : {&first, &second}) {
    EXPECT_TRUE(Has(refusal.err, std::to_string(cluster->allocators[0].port)));
    EXPECT_EQ(AwaitStatus(*cluster, "mixed_clusters (agent0)").status, 1);
  }
}

TEST(TwoClusters, AnAgentKeepsToTheOneThatItHasServedAndNamesTheOther) {
  Deployment first({.agents = 0});
  Deployment second(WithSecretsOf(first));
  for (const Deployment* cluster : {&first, &second})
    cluster->Do({"sequence", "create", "orders", "--block-size", "10"});
  second.allocators[0].process.Stop();
  first.AddAgent({"--allocator", second.Url(0)});
  EXPECT_EQ(first.Next("orders"), 1);
  second.allocators[0].process.Start();
  AwaitStatus(first, fmt::format("the allocator 127.0.0.1:{} is of the cluster", second.allocators[0].port));
  AwaitStatus(second, "other_cluster (orders)");  // The younger one stops, and the older serves on.
  EXPECT_EQ(Lines(first.Do({"next", "orders", "-n", "500"})).back(), "501");

  first.allocators[0].process.Stop();
  EXPECT_TRUE(Exits(first.Try({"next", "orders", "-n", "100000"}), 1, "UNAVAILABLE"));
}

TEST(TwoClusters, ACopiedDirectoryThatWasRecoveredBesideItsOriginalIsAnotherCluster) {
  Deployment original({.agents = 0});
  original.Do({"sequence", "create", "orders"});
  Deployment copy({.agents = 0});
  copy.allocators[0].process.Stop();
  fs::remove_all(copy.allocators[0].directory);
  MustExecute({"cp", "-a", original.allocators[0].directory, copy.allocators[0].directory});
  copy.allocators[0].process.Start();
  AwaitStatus(copy, "store_copied");
  copy.Do({"recover", "--moved", "--yes"});
  copy.AwaitReady();
  original.AddAgent({"--allocator", copy.Url(0)});
  EXPECT_TRUE(Exits(TryNext(original, "orders"), 1, "different clusters"));
}

TEST(TwoClusters, AStagingCopyNeitherServesNorFreezesProduction) {
  Deployment production;
  CreateEveryKind(production, {});
  Tables tables;
  tables.DrawEveryKind(production);
  EXPECT_TRUE(Exits(Follow(production, "docs/running.md", "backup.sh"), 0));
  const Path backup = production.home / "idlease.backup";
  EXPECT_TRUE(Exits(production.Try({"restore", backup, "--as-copy", "--yes"}), 1, "this very cluster"));
  EXPECT_TRUE(Exits(Deployment(WithSecretsOf(production)).Try({"restore", backup, "--as-copy", "--yes"}), 1,
                    "--secrets-from"));

  Deployment staging;
  ASSERT_TRUE(Exits(Follow(staging, "docs/running.md", "drill.sh", {}, production.home.path()), 0));
  for (const std::string& name : kKinds) Tables().Draw(staging, name);
  EXPECT_TRUE(Has(staging.Do({"status"}), "a copy of"));
  {
    const Detour detour(production, staging);
    EXPECT_TRUE(Eventually(
        [&] { return Has(production.Try({"next", "unheard-of"}).err, "does not know this token"); }));
  }
  ExpectHealthy(production);
  production.Do({"sequence", "set", "orders", "--floor", "50000000", "--yes"});
  EXPECT_EQ(production.Next("orders"), 50'000'000);
  production.Do({"sequence", "pause", "links"});
  EXPECT_TRUE(Exits(production.Try({"next", "links"}), 1, "PAUSED"));
}

TEST(TwoClusters, AFinalBackupMovesEveryKindAndTheAgentsFollow) {
  Deployment target({.zookeepers = 1, .agents = 0});
  Deployment source({.agents = 0});
  CreateEveryKind(source);
  source.AddAgent({"--allocator", target.Url(0)});
  Tables tables;
  tables.DrawEveryKind(source);
  EXPECT_TRUE(Exits(Follow(source, "docs/running.md", "final_backup.sh"), 0));
  EXPECT_TRUE(Exits(Follow(target, "docs/running.md", "final_restore.sh", {}, source.home.path()), 0));
  target.Do({"sequence", "create", "new"});
  EXPECT_EQ(source.Next("new"), 1);
  tables.DrawEveryKind(source);
  source.agents[0].process.Restart();
  tables.DrawEveryKind(source);
  EXPECT_TRUE(tables.AreUnique());
}

}  // namespace
}  // namespace idlease::test
