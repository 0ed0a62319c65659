// The agent's socket and its life as a process.

#include <csignal>

#include "common/io/host.h"
#include "common/io/unix_socket.h"
#include "tests/integration/expectations.h"
#include "tests/support/chaos.h"

namespace idlease::test {
namespace {

class AgentSocket : public testing::Test {
 protected:
  AgentSocket() { deployment.CreateSequences(); }

  Descriptor Connect(Duration timeout = 30s) const { return Must(ConnectUnix(deployment.Socket(), timeout)); }
  std::string Talk(std::string_view bytes) const { return test::Talk(deployment.Socket(), bytes); }
  Words Redis(const Words& words) const {
    return Words{"redis-cli", "-e", "-s", deployment.Socket()} + words;
  }

  Deployment deployment;
  Process& agent = deployment.agents[0].process;
};

std::string Repeat(std::string_view text, int times) {
  std::string repeated;
  for (int i = 0; i < times; ++i) repeated += text;
  return repeated;
}

TEST_F(AgentSocket, RedisCliGetsIdsEveryWay) {
  EXPECT_EQ(MustExecute(Redis({"LPOP", "orders"})), "1\n");
  EXPECT_EQ(MustExecute(Redis({"-3", "lpop", "orders", "3"})), "2\n3\n4\n");
  EXPECT_EQ(MustExecute(Redis({"INCR", "orders"})), "5\n");
  EXPECT_EQ(MustExecute(Redis({"INCRBY", "orders", "10"})), "15\n");
  EXPECT_EQ(MustExecute(Redis({"ID.RANGE", "orders", "5"})), "16\n20\n");
  EXPECT_TRUE(Exits(Execute(Redis({"INCR", "events"})), 1, "WIDE"));
  EXPECT_TRUE(Has(MustExecute(Redis({"INFO"})), "loading:0"));
  EXPECT_TRUE(Has(MustExecute(Redis({"HELLO", "3"})), "proto 3"));
  MustExecute({"redis-benchmark", "-s", deployment.Socket(), "-q", "-n", "6400", "-c", "1", "-P", "64",
               "INCR", "orders"});
  EXPECT_EQ(deployment.Next("orders"), 6421);
}

TEST_F(AgentSocket, AnswersHandshakesAndKeepsTheConnection) {
  EXPECT_EQ(Talk("ping\r\n\r\n*2\r\n$4\r\nECHO\r\n$3\r\na\r\n\r\nSELECT 0\nCLIENT SETINFO a b\nQUIT\nPING\n"),
            "+PONG\r\n$3\r\na\r\n\r\n+OK\r\n+OK\r\n+OK\r\n");
  const std::string replies = Talk("COMMAND DOCS\nHELLO 4\nGET orders\nLPOP orders\n");
  for (const char* part : {"-ERR unknown command", "-NOPROTO", "-NOPERM", "$1\r\n1\r\n"})
    EXPECT_TRUE(Has(replies, part));
}

TEST_F(AgentSocket, BadInputNamesItsCauseAndCostsNoId) {
  const Descriptor bystander = Connect();
  for (const char* command : {"LPOP", "INCRBY", "ID.RANGE"}) {
    for (const char* count : {"0", "-1", "abc", "1000000000000000000", "1.5", "99999999999999999999"}) {
      EXPECT_TRUE(Has(Talk(fmt::format("{} orders {}\n", command, count)),
                      fmt::format("-BADCOUNT the count \"{}\" is not", count)));
    }
  }
  EXPECT_TRUE(Has(Talk("LPOP orders 100001\n"), "-BADCOUNT"));
  EXPECT_TRUE(Has(Talk("INCRBY orders 1000001\n"), "block size"));
  EXPECT_TRUE(Has(Talk("LPOP\n"), "-BADCOUNT wrong number of arguments"));
  EXPECT_TRUE(Has(Talk("LPOP ordrs\n"), "-NOSEQ there is no sequence \"ordrs\""));
  EXPECT_TRUE(
      Has(Talk("*2\r\n$4\r\nLPOP\r\n$5\r\n\r\n:1\xff\r\n"), R"(-NOSEQ there is no sequence "\r\n:1\xff")"));
  EXPECT_TRUE(Has(Talk("*2\r\n$4\r\nLPOP\r\n$-5\r\nLPOP orders\n"), "Protocol error"));
  EXPECT_TRUE(Has(Talk(std::string(10 * kMiB, 'x')), "at most 16384 bytes"));
  ASSERT_TRUE(SendAll(bystander, "INCR orders\n"));
  EXPECT_EQ(ReceiveUntil(bystander, "\n"), ":1\r\n");
  EXPECT_FALSE(Has(deployment.Do({"sequence", "list"}), "ordrs"));
}

TEST_F(AgentSocket, ARepeatedCommandIsNotMistakenForALongerOne) {
  EXPECT_EQ(Talk("INCRBY orders 1\nINCRBY orders 1\nINCRBY orders 10\nPING\nINCRBY orders 10\nLPOP orders "
                 "1\nLPOP orders 1\n"),
            ":1\r\n:2\r\n:12\r\n+PONG\r\n:22\r\n*1\r\n$2\r\n23\r\n*1\r\n$2\r\n24\r\n");
}

TEST_F(AgentSocket, TheLastIdIsTheMaximumAndStepsKeepTheirOffset) {
  deployment.Do({"sequence", "create", "few", "--max", "11", "--step", "4", "--offset", "3"});
  const std::string replies = Talk("INCRBY few 2\nID.RANGE few 9\nLPOP few 3\nLPOP few 2\nINCR few\n");
  EXPECT_TRUE(replies.starts_with("-BADCOUNT")) << replies;
  EXPECT_TRUE(Has(replies, "*2\r\n$1\r\n3\r\n$1\r\n3\r\n-EXHAUSTED few has only 2"));
  EXPECT_TRUE(Has(replies, "*2\r\n$1\r\n7\r\n$2\r\n11\r\n-EXHAUSTED few has reached its maximum, 11"));
}

TEST_F(AgentSocket, APipelineMayBeWrittenWholeBeforeAnyReplyIsRead) {
  const std::string replies = Talk(Repeat("*2\r\n$4\r\nINCR\r\n$6\r\norders\r\n", 200'000));
  EXPECT_EQ(std::ranges::count(replies, ':'), 200'000);
  EXPECT_TRUE(replies.ends_with(":200000\r\n"));
}

TEST_F(AgentSocket, ACommandMayComeOneByteAtATime) {
  const Descriptor slow = Connect();
  std::int64_t others = 0;
  for (const char byte : std::string_view("*2\r\n$4\r\nINCR\r\n$6\r\norders\r\n")) {
    EXPECT_EQ(Talk("INCR orders\n"), fmt::format(":{}\r\n", ++others));
    ASSERT_TRUE(SendAll(slow, {&byte, 1}));
  }
  EXPECT_EQ(ReceiveUntil(slow, "\n"), fmt::format(":{}\r\n", others + 1));
}

TEST_F(AgentSocket, CallersThatNeverReadAreHeldWithinABudgetAndThenCutOff) {
  deployment.Next("orders");
  agent.CapMemory(2 * kMaxTotalBacklogBytes);
  std::vector<Descriptor> deaf;
  for (int i = 0; i < 40; ++i) SendAll(deaf.emplace_back(Connect(1s)), Repeat("LPOP orders 100000\n", 2000));
  std::int64_t last = 0;
  // The agent has stopped serving them once nothing comes between two IDs of another caller.
  EXPECT_TRUE(Eventually([&] {
    const std::int64_t id = deployment.Next("orders");
    return id - std::exchange(last, id) == 1;
  }));

  EXPECT_TRUE(Eventually([&] { return !SendAll(deaf[0], "\n"); }));
}

TEST_F(AgentSocket, AFloodOfUnknownNamesDoesNotGrowTheAgent) {
  const auto flood = [&](char prefix) {
    std::string commands;
    for (int i = 0; i < 30'000; ++i) commands += fmt::format("LPOP {}{:060}\n", prefix, i);
    EXPECT_EQ(std::ranges::count(Talk(commands), '-'), 30'000);
  };
  flood('a');
  agent.CapMemory(4'000'000);  // Remembering the names would take over 8 MB.
  flood('b');
  flood('c');
  EXPECT_EQ(deployment.Next("orders"), 1);
}

TEST_F(AgentSocket, UnfinishedCommandsHoldLittleMemoryEach) {
  constexpr std::size_t kCallers = 500;
  agent.CapMemory(kCallers * 3 * kMaxFrameBytes);
  std::vector<Descriptor> slow;
  for (std::size_t i = 0; i < kCallers; ++i)
    ASSERT_TRUE(SendAll(slow.emplace_back(Connect()), std::string(kMaxFrameBytes - 1, 'x')));
  for (const Descriptor& caller : slow) {
    ASSERT_TRUE(SendAll(caller, "\n"));
    ASSERT_TRUE(Has(ReceiveUntil(caller, "\n"), "unknown command"));
  }
}

TEST_F(AgentSocket, PastTheLimitOfConnectionsACallerIsToldAtOnce) {
  const std::size_t limit = RaiseConnectionLimit();  // The agent has the same hard limit.
  deployment.Next("events");
  agent.CapMemory(limit * 8 * kKiB);
  std::vector<Descriptor> held;
  while (held.size() < limit) {
    ASSERT_TRUE(SendAll(held.emplace_back(Connect()), "PING\n"));
    ASSERT_EQ(ReceiveUntil(held.back(), "\n"), "+PONG\r\n");
  }
  EXPECT_TRUE(Exits(deployment.Try({"next", "orders"}), 1,
                    fmt::format("too many connections (the limit is {})", limit)));
  held.pop_back();
  EXPECT_EQ(deployment.Next("orders"), 1);
}

TEST_F(AgentSocket, OutOfDescriptorsItServesOldConnectionsAndThenNewOnes) {
  const Descriptor old = Connect();
  ASSERT_TRUE(SendAll(old, "INCR orders\n"));
  EXPECT_EQ(ReceiveUntil(old, "\n"), ":1\r\n");
  const std::uint64_t limit = LimitDescriptors(agent, 3);
  const Descriptor late = Connect();
  ASSERT_TRUE(SendAll(late, "INCR orders\n") && SendAll(old, "INCR orders\n"));
  EXPECT_EQ(ReceiveUntil(old, "\n"), ":2\r\n");
  LimitDescriptors(agent, limit);
  EXPECT_EQ(ReceiveUntil(late, "\n"), ":3\r\n");
}

TEST_F(AgentSocket, ReplacesADeadAgentsSocketAndNeverALiveOnes) {
  EXPECT_EQ(std::filesystem::status(deployment.Socket()).permissions(), std::filesystem::perms(0660));
  EXPECT_TRUE(Exits(Execute(agent.command), 1, "another agent"));
  std::filesystem::remove(deployment.agents[0].directory / "agent.lock");
  EXPECT_TRUE(Exits(Execute(agent.command), 1, "another agent"));
  EXPECT_EQ(deployment.Next("orders"), 1);
  agent.Restart();
  EXPECT_EQ(deployment.Next("orders"), 1'000'001);
}

TEST_F(AgentSocket, SigtermReleasesTheWorkerIdAndRemovesTheSocket) {
  deployment.Next("events");
  EXPECT_EQ(At(deployment.Do({"worker", "list", "events", "--json"}), "/free"), "1023");
  EXPECT_EQ(agent.Stop(), 0);
  EXPECT_FALSE(Exists(deployment.Socket()));
  EXPECT_EQ(At(deployment.Do({"worker", "list", "events", "--json"}), "/free"), "1024");
  EXPECT_EQ(At(deployment.Do({"agent", "list", "--json"}), "/agents/0/state"), R"("gone")");
  EXPECT_EQ(deployment.allocators[0].process.Stop(), 0);
}

TEST_F(AgentSocket, AStopReleasesTheWorkerIdToAnAllocatorThatHasJustRestarted) {
  deployment.Next("events");
  deployment.allocators[0].process.Restart();
  ASSERT_TRUE(Eventually([&] { return deployment.Try({"sequence", "list"}).status == 0; }));
  EXPECT_EQ(agent.Stop(), 0);
  EXPECT_EQ(At(deployment.Do({"worker", "list", "events", "--json"}), "/free"), "1024");
}

TEST_F(AgentSocket, StartsWithNoAllocatorAndAWaitingCallerHoldsUpNoOther) {
  deployment.allocators[0].process.Signal(SIGSTOP);
  agent.command = agent.command + Words{"--preload", "orders,events"};
  agent.Restart();
  EXPECT_TRUE(Exits(deployment.Try({"wait", "--timeout", "2s"}), 1, "not been served"));
  const Descriptor waiting = Connect();
  ASSERT_TRUE(SendAll(waiting, "LPOP orders\n"));
  EXPECT_EQ(Talk("PING\n"), "+PONG\r\n");
  EXPECT_TRUE(
      Has(ReceiveUntil(waiting, "\n"), "-UNAVAILABLE this agent has no lease for orders: no answer from"));
  deployment.allocators[0].process.Signal(SIGCONT);
  deployment.Do({"wait"});
  deployment.allocators[0].process.Kill();
  deployment.Do({"next", "orders"});
  deployment.Do({"next", "events"});
}

TEST_F(AgentSocket, AWrongTokenIsNamed) {
  WriteFile(deployment.Secret("agent.token"), "not-the-token");
  agent.Restart();
  EXPECT_TRUE(
      Eventually([&] { return Has(deployment.Try({"next", "orders"}).err, "does not know this token"); }));
  EXPECT_FALSE(Has(agent.Log(), "not-the-token"));
}

}  // namespace
}  // namespace idlease::test
