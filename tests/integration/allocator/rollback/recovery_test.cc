// Real stores that go back, and the commands that mend them.
#include "allocator/shell/stores/sqlite/sqlite_file.h"
#include "tests/integration/expectations.h"
#include "tests/support/store_access.h"

namespace idlease::test {
namespace {

namespace fs = std::filesystem;

// Each new agent leases a block. Returns the ID of the last.
std::int64_t LeaseBlocks(Deployment& deployment, int blocks) {
  std::int64_t id = 0;
  for (int i = 0; i < blocks; ++i) {
    deployment.agents[0].process.Restart();
    id = deployment.Next("orders");
    deployment.Next("events");
  }
  return id;
}

// The status names the remedy, and a new agent gets nothing.
void ExpectStopped(Deployment& deployment, const std::string& sequence = "orders") {
  Output output;
  EXPECT_TRUE(Eventually([&] { return Has((output = deployment.Try({"status"})).out, "`idlease recover`"); }))
      << output.out;
  EXPECT_EQ(output.status, 1);
  deployment.agents[0].process.Restart();
  EXPECT_TRUE(Eventually([&] { return (output = deployment.Try({"next", sequence})).status != 3; }));
  EXPECT_TRUE(Exits(output, 1, "UNAVAILABLE"));
}

void Recover(Deployment& deployment, const Words& options = {}) {
  Output output;
  // Each allocator must be up and connected for its witness to count.
  EXPECT_TRUE(Eventually([&] {
    return (output = deployment.Try(Words{"recover", "--yes"} + options)).status == 0;
  })) << output.err;
  EXPECT_TRUE(Has(output.out, "Recovered"));
  deployment.AwaitReady();
}

enum class Allocators { kKeepRunning, kRestart, kLoseTheirState };

const Words kAllocatorsNames{"AllocatorsKeepRunning", "AllocatorsRestart", "AllocatorsLoseTheirState"};

class RestoredZooKeeper : public testing::TestWithParam<std::tuple<Allocators, bool>> {};

INSTANTIATE_TEST_SUITE_P(Rollback, RestoredZooKeeper,
                         testing::Combine(testing::Values(Allocators::kKeepRunning, Allocators::kRestart,
                                                          Allocators::kLoseTheirState),
                                          testing::Bool()),
                         [](const auto& info) {
                           return kAllocatorsNames[static_cast<std::size_t>(std::get<0>(info.param))] +
                                  (std::get<1>(info.param) ? "OldAgents" : "NewAgents");
                         });

TEST_P(RestoredZooKeeper, RepeatsNoIdAndResumesAboveAllAfterRecovery) {
  const auto [allocators, old_agents] = GetParam();
  Deployment deployment({.zookeepers = 1, .allocators = 2, .agents = 2});
  deployment.CreateSequences({"--reserve", "2s"});
  Load load(deployment, 10, 20ms);
  ASSERT_TRUE(load.AwaitProgress());
  deployment.zookeeper->Snapshot();
  const std::int64_t last = LeaseBlocks(deployment, 5);

  deployment.zookeeper->Kill();
  for (Deployment::Daemon& allocator : deployment.allocators) {
    if (allocators != Allocators::kKeepRunning) allocator.process.Kill();
    if (allocators == Allocators::kLoseTheirState) fs::remove(allocator.directory / "witness.db");
    allocator.process.Start();
  }
  for (Deployment::Daemon& agent : deployment.agents) {
    if (!old_agents) agent.process.Restart();
  }
  deployment.zookeeper->RestoreSnapshot();
  ExpectStopped(deployment);
  EXPECT_TRUE(Exits(deployment.Try({"sequence", "create", "more"}), 1));

  const bool witnessed = allocators != Allocators::kLoseTheirState;
  EXPECT_TRUE(Exits(deployment.Try({"recover"}), 1, witnessed ? "" : "--margin"));
  Recover(deployment, witnessed ? Words() : Words{"--margin", "20000000", "--hold-workers", "4s"});
  EXPECT_GT(LeaseBlocks(deployment, 1), last);
  EXPECT_TRUE(Has(deployment.Do({"events"}), "admin  recover"));
  ExpectUniqueAndRising(load);
}

TEST(Rollback, AWipedZooKeeperIsRebuiltFromTheWitnesses) {
  Deployment deployment({.zookeepers = 3, .allocators = 2});
  deployment.CreateSequences();
  const std::int64_t last = LeaseBlocks(deployment, 3);
  deployment.zookeeper->Wipe();
  ExpectStopped(deployment);
  StoreAccess access(deployment);
  EXPECT_FALSE(access.Do(ReadRecord(*access.store, kClusterKey)));
  EXPECT_TRUE(Exits(Execute(deployment.CliAt(0, {"recover", "--yes"})), 1, "Add an --allocator"));
  Recover(deployment);
  EXPECT_EQ(LeaseBlocks(deployment, 1), last + 1'000'000);
}

TEST(Rollback, ADeletedCounterOrWorkerRecordIsNotLeasedFromUntilRecovery) {
  Deployment deployment({.zookeepers = 1, .allocators = 2});
  deployment.Do({"sequence", "create", "orders"});
  deployment.Do(
      {"sequence", "create", "events", "--kind", "snowflake", "--bits", "41,0,0,12", "--reserve", "2s"});
  MustExecute(deployment.CliAt(1, {"sequence", "list"}));  // Both allocators have now heard of them.
  Load load(deployment, 10, 20ms);
  for (const Key& key : {KeyOf<Sequence>("orders"), WorkerKey("events", 0)}) {
    ASSERT_TRUE(load.AwaitProgress());
    StoreAccess access(deployment);
    access.Do(access.store->Remove(key));
    ExpectStopped(deployment, SequenceOf(key));
    if (IsKeyOf<Sequence>(key)) {
      EXPECT_TRUE(Exits(deployment.Try({"sequence", "create", "orders"}), 1, "missing"));
    }
    Recover(deployment);
  }
  ExpectUniqueAndRising(load);
}

TEST(Rollback, AnSqliteFileThatIsCopiedMovedBackOrDeletedRepeatsNoId) {
  Deployment deployment;
  deployment.CreateSequences();
  const Path file = deployment.Secret("store.db");
  Process& allocator = deployment.allocators[0].process;
  const std::vector<std::function<void(const std::string&)>> ways{
      [&](const std::string& old) {
        allocator.Kill();
        WriteFile(file, old);
        allocator.Start();
      },
      [&](const std::string& old) { Must(Must(PrivateFile::Prepare(file)).Commit(old)); },
      [&](const std::string&) { fs::remove(file); },
  };
  for (const auto& put_back : ways) {
    allocator.Stop();
    const std::string old = Contents(file);
    allocator.Start();
    const std::int64_t last = LeaseBlocks(deployment, 5);
    put_back(old);
    ExpectStopped(deployment);
    Recover(deployment);
    EXPECT_GT(LeaseBlocks(deployment, 1), last);
  }
}

TEST(Rollback, ADamagedRecordIsNamedAndMendedFromTheWitness) {
  Deployment deployment;
  deployment.CreateSequences();
  const std::int64_t last = LeaseBlocks(deployment, 2);
  Must(
      Must(SqliteFile::Open(deployment.Secret("store.db")))
          .Run(
              R"(UPDATE entries SET version = 1, bytes = replace(bytes, '"2000000"', '"1000000"') WHERE key = 'sequences/orders')"));
  ExpectStopped(deployment);
  EXPECT_TRUE(Has(deployment.Try({"status"}).out, "sequences/orders: it is damaged"));
  Recover(deployment);
  EXPECT_GT(LeaseBlocks(deployment, 1), last);
}

TEST(Backup, OneTakenWhileServingRestoresIntoANewStoreAndNeedsAMargin) {
  Deployment source({.zookeepers = 1});
  source.CreateSequences({"--reserve", "2s"});
  source.Do({"sequence", "set", "orders", "--block-size", "10"});
  Load load(source, 10, 1ms);
  LeaseBlocks(source, 70);  // More than a page of the ledger.
  const Path file = source.home / "backup";
  source.Do({"backup", file});
  source.Do({"backup", file});
  EXPECT_TRUE(Exits(source.Try({"backup", source.Secret("viewer.token")}), 1, "is not a backup"));
  EXPECT_EQ(fs::status(file).permissions(), fs::perms(0600));
  ExpectUniqueAndRising(load);

  Deployment target;
  const std::string sound = Contents(file);
  for (const std::string& bytes : {std::string(), sound.substr(0, sound.size() - 9), Replace(sound, '7', '8'),
                                   std::string("\xff\xfe")}) {
    WriteFile(source.home / "bad", bytes);
    EXPECT_TRUE(Exits(target.Try({"restore", source.home / "bad", "--yes"}), 1, "damaged"));
  }
  target.Do({"restore", file, "--replace", "--yes"});
  ExpectStopped(target);
  EXPECT_TRUE(Exits(target.Try({"recover", "--yes"}), 1, "--margin"));
  EXPECT_TRUE(Exits(target.Try({"recover", "--yes", "--margin", "9000000000000000", "--hold-workers", "0s"}),
                    1, "would exhaust orders"));
  Recover(target, {"--floor", "orders=900000000", "--hold-workers", "0s"});
  EXPECT_EQ(target.Next("orders"), 900'000'000);
  EXPECT_EQ(target.Do({"whois", "orders", "1"}), source.Do({"whois", "orders", "1"}));
  EXPECT_TRUE(Has(target.Do({"events"}), "restore"));
}

TEST(Backup, AFinalOneMovesFromSqliteToZooKeeperWithNoMarginAndNoSecondIssuer) {
  Deployment source;
  source.CreateSequences();
  const std::int64_t last = LeaseBlocks(source, 2);
  const Path file = source.home / "backup";
  EXPECT_TRUE(
      Exits(source.Try({"backup", source.home / "absent/backup", "--final", "--yes"}), 1, "cannot write"));
  EXPECT_TRUE(Exits(source.Try({"backup", file, "--final"}), 1, "add --yes"));
  source.Do({"status"});
  source.Do({"backup", file, "--final", "--yes"});
  source.allocators[0].process.Restart();
  EXPECT_TRUE(Eventually([&] { return Has(source.Try({"status"}).out, "final backup"); }));
  EXPECT_TRUE(Exits(source.Try({"recover", "--yes", "--margin", "1"}), 1, "for good"));
  EXPECT_TRUE(Exits(source.Try({"restore", file, "--yes"}), 1, "for good"));

  Deployment target({.zookeepers = 1, .allocators = 2});
  target.Do({"restore", file, "--yes"});
  Recover(target);
  fs::copy_file(source.Secret("agent.token"), target.Secret("agent.token"),
                fs::copy_options::overwrite_existing);
  EXPECT_EQ(LeaseBlocks(target, 1), last + 1'000'000);
}

// The files in tests/fixtures are as a release wrote them. Never regenerate them: add a new directory.
TEST(StoredFormats, Version2StillOpens) {
  const Path fixtures = SourcePath("tests/fixtures/v2");
  Deployment opened({.init_options = {"--secrets-from", SourcePath("tests/fixtures/v1")}});
  opened.allocators[0].process.Kill();
  for (const char* file : {"store.db", "witness.db"})
    fs::copy_file(fixtures / file, opened.Secret(file), fs::copy_options::overwrite_existing);
  opened.allocators[0].process.Start();
  Recover(opened, {"--moved"});
  Deployment restored;
  restored.Do({"restore", fixtures / "backup", "--as-copy", "--yes"});
  Recover(restored);
  for (Deployment* deployment : {&opened, &restored}) {
    EXPECT_EQ(deployment->Next("orders"), 1101);
    EXPECT_EQ(At(deployment->Do({"whois", "orders", "1", "--json"}), "/suspect/last"), R"("100")");
  }
  restored.Do({"backup", restored.home / "backup"});
  EXPECT_TRUE(Contents(restored.home / "backup").starts_with("idlease backup 2 "));
}

TEST(StoredFormats, Version1StillOpens) {
  const Path fixtures = SourcePath("tests/fixtures/v1");
  Deployment opened({.init_options = {"--secrets-from", fixtures}});
  opened.allocators[0].process.Kill();
  MustExecute(
      {"find", opened.allocators[0].directory, "-name", "marker.*", "-delete"});  // Version 1 had none.
  for (const char* file : {"store.db", "witness.db"})
    fs::copy_file(fixtures / file, opened.Secret(file), fs::copy_options::overwrite_existing);
  opened.allocators[0].process.Start();
  Deployment restored({.zookeepers = 1});
  restored.Do({"restore", fixtures / "backup", "--replace", "--yes"});
  Recover(restored, {"--margin", "0", "--hold-workers", "0s"});
  opened.AwaitReady();
  for (Deployment* deployment : {&opened, &restored}) {
    EXPECT_EQ(deployment->Next("orders"), 1403);
    EXPECT_EQ(At(deployment->Do({"whois", "orders", "3", "--json"}), "/lease/agent"), R"("fixture")");
    EXPECT_EQ(At(deployment->Do({"sequence", "show", "events", "--json"}), "/settings/exclude_workers"),
              R"("1-31")");
    EXPECT_EQ(
        At(deployment->Do({"lease", "list", "events", "--limit", "1000", "--json"}), "/leases/69/worker"),
        "0");
  }
}

}  // namespace
}  // namespace idlease::test
