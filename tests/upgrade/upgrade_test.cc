// This tree beside the last release, whose built tree $RELEASED_TREE names.
#include "tests/integration/operator.h"
#include "tests/support/store_access.h"

namespace idlease::test {
namespace {

Path Released(const Path& relative) {
  const char* tree = secure_getenv("RELEASED_TREE");
  if (tree == nullptr) throw std::runtime_error("run these tests with scripts/test-upgrade");
  return tree / relative;
}

Shape OfTheRelease(Shape shape) {
  shape.programs = Released("build/bin");
  return shape;
}

Output TryOldCommand(const Deployment& deployment, const Words& words) {
  Words command = deployment.Cli(words);
  command[0] = Released("build/bin/idlease");
  return Execute(command);
}

void UpgradeAllocator(Deployment& deployment, std::size_t index) {
  Process& allocator = deployment.allocators[index].process;
  EXPECT_EQ(allocator.Stop(), 0);
  allocator.command[0] = ProgramPath("idlease-allocator");
  allocator.Start();
  EXPECT_TRUE(Eventually([&] { return deployment.IsReady(index); })) << allocator.Log();
}

// Prints IDs of "orders", a few each millisecond, until the file that it is given exists.
constexpr std::string_view kLibraryUser = R"(
#include <idlease/client.h>
#include <unistd.h>
#include <iostream>
int main(int, char** argv) {
  idlease::Cursor orders("orders", {argv[1]});
  for (; access(argv[2], F_OK) != 0; usleep(200)) std::cout << orders.Next() << '\n';
})";

TEST(Upgrade, AClusterOfThreeRollsForwardUnderLoadWithNoError) {
  Deployment deployment(OfTheRelease({.zookeepers = 3, .allocators = 3, .agents = 3}));
  for (const Words& sequence : {Words{"orders", "--block-size", "10000"},
                                Words{"events", "--kind", "snowflake"}, Words{"links", "--kind", "code"}})
    ASSERT_TRUE(Exits(TryOldCommand(deployment, Words{"sequence", "create"} + sequence), 0));
  WriteFile(deployment.home / "user.cc", kLibraryUser);
  MustExecute({"c++", "-std=c++17", deployment.home / "user.cc", "-o", deployment.home / "user", "-I",
               Released("client/include"), "-L", Released("build/lib"), "-lidlease",
               "-Wl,-rpath," + Released("build/lib").string()});
  Process user({deployment.home / "user", deployment.agents[0].directory, deployment.home / "stop"},
               deployment.home / "user.ids");
  user.Start();
  Load load(deployment, 200, 5ms, 50);

  int steps = 0;
  const auto expect_all_to_work = [&] {
    EXPECT_TRUE(load.AwaitProgress());
    const std::string name = fmt::format("step{}", ++steps);
    EXPECT_TRUE(Exits(TryOldCommand(deployment, {"sequence", "create", name}), 0));
    for (std::size_t agent = 0; agent < 3; ++agent) EXPECT_GT(deployment.Next(name, agent), 0);
    EXPECT_TRUE(Exits(deployment.Try({"sequence", "pause", name}), 0));
    for (std::size_t agent = 0; agent < 3; ++agent)
      EXPECT_TRUE(Exits(deployment.Try({"next", name}, agent), 1, "PAUSED"));
    EXPECT_TRUE(Eventually([&] { return TryOldCommand(deployment, {"status"}).status == 0; }));
  };
  std::deque<Process> successors;
  const auto upgrade_agent = [&](std::size_t index) {
    Process& old = deployment.agents[index].process;
    Words command = old.command + Words{"--takeover"};
    command[0] = ProgramPath("idlease-agent");
    successors.emplace_back(command, deployment.home / fmt::format("successor{}.log", index)).Start();
    EXPECT_EQ(old.Wait(), 0) << old.Log() << successors.back().Log();
    expect_all_to_work();
  };
  expect_all_to_work();
  upgrade_agent(2);  // Someone is always early.
  for (std::size_t i = 0; i < 3; ++i) {
    UpgradeAllocator(deployment, i);
    expect_all_to_work();
  }
  for (std::size_t i = 0; i < 2; ++i) upgrade_agent(i);

  WriteFile(deployment.home / "stop", "");
  EXPECT_EQ(user.Wait(), 0);
  const Words own = Lines(user.Log());
  EXPECT_GT(own.size(), 1'000U);
  EXPECT_EQ(std::set(own.begin(), own.end()).size(), own.size());
  const Findings findings = ExpectUniqueAndRising(load);
  EXPECT_GT(findings.codes, 0);
  EXPECT_EQ(findings.refusals, 0) << findings.last_refusal;
  EXPECT_EQ(findings.disconnections, 0);
  ExpectHealthy(deployment);
}

TEST(Upgrade, AStateDirectoryABackupAndTheCodesOfTheReleaseOpenWhole) {
  Deployment deployment(OfTheRelease({}));
  CreateEveryKind(deployment);
  Tables tables;
  Words questions;
  for (const std::string& name : kKinds) questions.push_back(tables.Draw(deployment, name).back());
  const auto ask = [&](const Deployment& cluster) {
    Words answers;
    for (std::size_t i = 0; i < kKinds.size(); ++i) {
      const std::string answer = cluster.Do({"whois", kKinds[i], questions[i], "--json"});
      answers.push_back(At(answer, "/value") + At(answer, "/lease/instance"));
    }
    return answers;
  };
  const Words answers = ask(deployment);
  ASSERT_TRUE(Exits(TryOldCommand(deployment, {"backup", deployment.home / "backup"}), 0));
  EXPECT_TRUE(Exits(deployment.Try({"restore", deployment.home / "backup", "--as-copy", "--yes"}), 1,
                    "upgrade it first"));
  EXPECT_TRUE(Exits(deployment.Try({"backup", deployment.home / "other"}), 1, "upgrade it first"));

  UpgradeAllocator(deployment, 0);
  EXPECT_TRUE(Exits(TryOldCommand(deployment, {"backup", deployment.home / "other", "--final", "--yes"}), 1,
                    "upgrade the command"));
  EXPECT_EQ(ask(deployment), answers);
  deployment.agents[0].process.Restart();
  tables.DrawEveryKind(deployment);
  EXPECT_TRUE(tables.AreUnique());

  Deployment copy({.zookeepers = 1});
  copy.Do({"restore", deployment.home / "backup", "--as-copy", "--yes"});
  copy.Do({"recover", "--yes"});
  EXPECT_EQ(ask(copy), answers);
}

TEST(Upgrade, OnlyASequenceThatNeedsANewerFormatIsRefusedAndByName) {
  Deployment deployment(OfTheRelease({.zookeepers = 1, .allocators = 2}));
  for (const char* name : {"plain", "fancy"}) deployment.Do({"sequence", "create", name});
  UpgradeAllocator(deployment, 0);
  StoreAccess access(deployment);
  const Key key = KeyOf<Sequence>("fancy");
  Record fancy = *access.Do(ReadRecord(*access.store, key));
  fancy.As<Sequence>().terms.format = kNewestFormat;
  ++fancy.revision;
  access.Do(Overwrite(*access.store, key, Share(fancy)));
  deployment.Do({"sequence", "show", "fancy"});

  EXPECT_TRUE(Exits(Execute(deployment.CliAt(1, {"sequence", "set", "fancy", "--max-rate", "5"})), 1,
                    "upgrade idlease"));
  EXPECT_EQ(access.Do(ReadRecord(*access.store, key))->As<Sequence>().terms.format, kNewestFormat);
  EXPECT_TRUE(Exits(Execute(deployment.CliAt(1, {"sequence", "set", "plain", "--max-rate", "5"})), 0));

  deployment.allocators[1].process.Stop();
  Process& agent = deployment.agents[0].process;
  agent.command = agent.command + Words{"--preload", "plain,fancy"};  // So that one reply answers for both.
  agent.Restart();
  EXPECT_EQ(deployment.Next("plain"), 1);
  EXPECT_TRUE(Exits(deployment.Try({"next", "fancy"}), 1, "fancy"));
  agent.command[0] = ProgramPath("idlease-agent");
  agent.Restart();
  EXPECT_EQ(deployment.Next("fancy"), 1);
}

TEST(Upgrade, AnOldAgentStopsAYoungClusterToo) {
  Deployment deployment(OfTheRelease({}));
  deployment.Do({"sequence", "create", "orders"});
  deployment.Next("orders");
  Deployment::Daemon& allocator = deployment.allocators[0];
  allocator.process.Kill();
  std::filesystem::rename(allocator.directory, deployment.home / "lost");
  MustExecute({ProgramPath("idlease-allocator"), "init", "--state-dir", allocator.directory, "--secrets-from",
               deployment.home / "lost"});
  allocator.process.command[0] = ProgramPath("idlease-allocator");
  allocator.process.Start();
  AwaitStatus(deployment, "other_cluster");
  EXPECT_TRUE(Exits(deployment.Try({"sequence", "create", "orders"}), 1, "older cluster"));
}

}  // namespace
}  // namespace idlease::test
