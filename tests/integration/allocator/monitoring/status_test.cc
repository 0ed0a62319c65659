// `idlease status` tells of callers that are refused, or will be, within 15 s, and of nothing else.
#include <csignal>
#include <regex>

#include "common/api/status.h"
#include "common/io/host.h"
#include "tests/integration/operator.h"

namespace idlease::test {
namespace {

constexpr Duration kToldWithin = 15s;

// What `status` prints once it shows `text`, which must be in time.
Output Told(const Deployment& deployment, std::string_view text) {
  return AwaitStatus(deployment, text, kToldWithin);
}

int CountLines(const std::string& text, const std::string& pattern) {
  return static_cast<int>(std::ranges::count_if(
      Lines(text),
      [regex = std::regex(pattern)](const std::string& line) { return std::regex_search(line, regex); }));
}

TEST(Status, NamesAnAgentThatRefusesItsCallersInThreeParts) {
  Deployment deployment;
  deployment.CreateSequences();
  ExpectQuiet(deployment);
  Process& misplaced = deployment.AddAgent({"--datacenter", "1"}).process;
  ASSERT_TRUE(Exits(TryNext(deployment, "events", 1), 1, "does not fit"));
  const Output status = Told(deployment, "refusing (events)");
  EXPECT_EQ(status.status, 1);
  EXPECT_TRUE(
      std::regex_search(status.out, std::regex("what happened +callers are being refused on agent1: .*"
                                               "--datacenter 1.*\n +for callers +.+\n +what to do +.*`")))
      << status.out;
  const std::string json = deployment.Try({"status", "--json"}).out;
  for (const char* part : {"happened", "effect"}) {
    const std::string text = At(json, std::string("/problems/0/") + part);
    EXPECT_TRUE(Has(At(json, "/problems/0/message"), text.substr(1, text.size() - 2)));
  }
  misplaced.Stop();
  ExpectQuiet(deployment);
}

TEST(Status, WarnsOfAPauseAndOfALastAgentThatHasDiedOrLeft) {
  Deployment deployment;
  deployment.CreateSequences();
  deployment.Do({"sequence", "pause", "orders"});
  EXPECT_EQ(Told(deployment, "paused (orders), a warning").status, 0);
  deployment.Do({"sequence", "resume", "orders"});

  Process& agent = deployment.agents[0].process;
  agent.Kill();
  const Output status = Told(deployment, "agent_silent (agent0), a warning");
  EXPECT_EQ(status.status, 0);
  EXPECT_TRUE(Has(status.out, "no agent is left"));
  agent.Start();
  ExpectQuiet(deployment);
  agent.Stop();
  Told(deployment, "no_agents (agent0), a warning");
}

TEST(Status, WithoutZooKeeperShowsEveryAllocatorAndTheFirstSequenceToRunDry) {
  Deployment deployment({.zookeepers = 1, .allocators = 2, .agents = 2});
  deployment.CreateSequences();
  deployment.Next("orders", 0);
  deployment.Next("events", 1);
  ExpectQuiet(deployment);
  deployment.zookeeper->Kill();
  const Output status = Told(deployment, "First to run dry: events, on agent1, ");
  EXPECT_EQ(status.status, 1);
  EXPECT_EQ(CountLines(Told(deployment, "until leasing resumes").out, "^allocator .* live but connecting"),
            2);
  EXPECT_EQ(At(deployment.Try({"status", "--json"}).out, "/first_dry/sequence"), R"("events")");
  EXPECT_EQ(CountLines(Execute(deployment.CliAt(0, {"status"})).out, "^allocator .* not asked"), 1);
  EXPECT_TRUE(
      Eventually([&] { return Has(deployment.agents[1].process.Log(), "First to run dry: events"); }));

  ASSERT_TRUE(Eventually([&] { return deployment.Try({"next", "events"}, 1).status == 1; }));
  EXPECT_TRUE(Has(Told(deployment, "refusing (events)").out, "events, on agent1, now"));
  deployment.zookeeper->Start();
  ExpectQuiet(deployment);

  for (Deployment::Daemon& allocator : deployment.allocators) allocator.process.Kill();
  EXPECT_TRUE(Exits(deployment.Try({"status"}), 3, "agents serve only what they hold"));
}

TEST(Status, SaysFirstThatZooKeeperHasOlderDataAndCallsNoFrozenAllocatorStale) {
  Deployment deployment({.zookeepers = 1, .allocators = 2});
  deployment.CreateSequences();
  deployment.zookeeper->Snapshot();
  deployment.Next("orders");
  deployment.Next("events");
  deployment.zookeeper->RestoreSnapshot();
  EXPECT_GT(
      CountLines(Told(deployment, "store_frozen").out, "what happened +ZooKeeper has older data than before"),
      0);
  // By then their notes in the store are stale.
  const std::string published = deployment.Url(0).substr(std::string("http://").size());
  ASSERT_TRUE(Eventually([&] {
    return CountLines(Execute(deployment.CliAt(1, {"allocator", "list"})).out, published + ".*stale") == 1;
  }));
  const std::string screen = deployment.Try({"status"}).out;
  EXPECT_EQ(CountLines(screen, "^allocator .* live but frozen"), 2) << screen;
  EXPECT_FALSE(Has(screen, "allocator_silent"));
}

TEST(Status, NamesAnAgentWhoseRepliesAreLost) {
  Deployment deployment({.zookeepers = 1, .fragile = true});
  deployment.CreateSequences();
  deployment.Next("events");
  deployment.agents[0].SetLinks(Proxy::Mode::kLosesReplies);
  EXPECT_TRUE(Has(Told(deployment, "no_allocator (agent0)").out, "First to run dry: events, on agent0"));
  deployment.agents[0].SetLinks(Proxy::Mode::kOpen);
  ExpectQuiet(deployment);
}

TEST(Status, GivesTheCauseAndTheCureOfAMachinesClockThatLeaptAheadAndBack) {
  Deployment deployment({.zookeepers = 1, .fragile = true});
  deployment.CreateSequences();
  const std::int64_t first = deployment.Next("events");
  const auto lead = [&] { return Duration((deployment.Next("events") - first) >> 22); };
  const auto set_clock = [&](Duration offset) {
    deployment.allocators[0].SetClock(offset);
    deployment.agents[0].SetClock(offset);
  };
  set_clock(8h);
  ASSERT_TRUE(Eventually([&] { return lead() >= 8h; }));
  set_clock(0s);
  const Output status = Told(deployment, "id_clock_ahead (agent0)");
  for (const char* part : {"8 hours ahead", "for the next 16 hours", "`systemctl restart idlease-agent`"})
    EXPECT_TRUE(Has(status.out, part));

  deployment.Do({"sequence", "create", "likes", "--kind", "snowflake"});
  const Output refusal = deployment.Try({"next", "likes"});
  EXPECT_TRUE(Exits(refusal, 1, "were set back together"));
  EXPECT_FALSE(Has(refusal.err, "time sync"));
  deployment.agents[0].process.Restart();
  deployment.Next("likes");
  EXPECT_LT(lead(), 1h);
  ExpectQuiet(deployment);
}

TEST(Status, ListsAnAllocatorOnceAfterItsStateDirectoryIsCopied) {
  Deployment deployment;
  deployment.CreateSequences();
  deployment.allocators[0].process.Stop();
  MustExecute(
      {"bash", "-ec", R"(mv "$0" "$0.old"; cp -a "$0.old" "$0")", deployment.allocators[0].directory});
  deployment.allocators[0].process.Start();
  EXPECT_EQ(CountLines(Told(deployment, "store_copied").out, "^allocator "), 1);
  deployment.Do({"recover", "--moved", "--yes"});
  EXPECT_EQ(CountLines(deployment.Try({"status"}).out, "^allocator "), 1);
  ExpectQuiet(deployment);
}

TEST(HungAllocators, CostACommandOneShortWaitAndAreSentNoChange) {
  Deployment deployment({.zookeepers = 1, .allocators = 3, .agents = 0});
  deployment.CreateSequences();
  for (const std::size_t hung : {0U, 1U}) deployment.allocators[hung].process.Signal(SIGSTOP);
  for (const Words& command : {Words{"status"}, {"sequence", "list"}, {"sequence", "create", "more"}}) {
    const BootTime began = ReadBootClock();
    deployment.Do(command);
    EXPECT_LT(ReadBootClock() - began, 10s) << Join(command, " ");  // One timeout is 15 s.
  }
  const std::string screen = deployment.Do({"status"});
  EXPECT_EQ(CountLines(screen, "^allocator_silent"), 2) << screen;
  EXPECT_EQ(CountLines(screen, "^allocator .* live"), 1) << screen;

  for (const std::size_t hung : {0U, 1U}) deployment.allocators[hung].process.Signal(SIGCONT);
  ExpectQuiet(deployment);
  const std::string creation = "called /v1/sequences/create";
  EXPECT_EQ(CountLines(deployment.allocators[0].process.Log(), creation), 2);  // From before it hung.
  EXPECT_EQ(CountLines(deployment.allocators[1].process.Log(), creation), 0);
}

TEST(HungAllocators, AChangeThatOneHoldsIsNotReportedAsFailedOrMade) {
  Deployment deployment({.agents = 0});
  deployment.CreateSequences();
  deployment.allocators[0].process.Signal(SIGSTOP);
  EXPECT_TRUE(Exits(deployment.Try({"sequence", "pause", "orders"}), 3, "may still carry it out"));
}

TEST(Status, NamesAnAgentThatWasGivenTheViewersToken) {
  Deployment deployment;
  WriteFile(deployment.Secret("agent.token"), Contents(deployment.Secret("viewer.token")));
  EXPECT_EQ(AwaitStatus(deployment, "with a viewer token").status, 1);
}

}  // namespace
}  // namespace idlease::test
