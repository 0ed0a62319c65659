// What a connection can ask of the agent's core, with no socket.
#include "agent/core/protocol/resp_session.h"
#include "common/ids/setting_flags.h"
#include "tests/support/properties.h"
#include "tests/unit/world_fixture.h"

namespace idlease::sim {
namespace {

RC_GTEST_PROP(IdWriter, WritesEveryIdExactlyAcrossChangesOfLength, (bool bulk)) {
  std::int64_t edge = 1;
  for (int digits = *rc::gen::resize(100, rc::gen::inRange(0, 20)); digits > 0; --digits)
    edge = edge > kInt64Max / 10 ? kInt64Max - 100'000 : edge * 10;
  const Framing framing = bulk ? Framing{"", "\r\n", "\r\n", true} : Framing{"<", ">,", ">."};
  Order order;
  std::string expected;
  for (std::int64_t first = std::max<std::int64_t>(0, edge - *rc::gen::inRange(0, 50)); order.runs.size() < 2;
       first = order.runs[0].Last() + 2) {
    order.Add({first, *rc::gen::inRange(1, 6'000), *rc::gen::element(1, 1, 3)});
    for (std::int64_t id = first; id <= order.runs.back().Last(); id += order.runs.back().step)
      expected +=
          bulk ? fmt::format("${}\r\n{}\r\n", std::to_string(id).size(), id) : fmt::format("<{}>,", id);
  }
  if (!bulk) expected.back() = '.';
  IdWriter writer;
  writer.Begin(framing);
  std::string written;
  for (bool done = false; !done;) {
    Buffer out;
    done = writer.Write(order, out);
    RC_ASSERT(out.size() < 2 * kTurnBytes);
    written += out.text();
  }
  RC_ASSERT(written == expected);
  RC_ASSERT(bulk || IdWriter::Size(order, framing) == expected.size());
}

class Sessions : public WorldFixture {
 protected:
  void Start(const SettingFlags& orders = {}) {
    world = &Begin({}, orders);
    Next("orders");
  }
  RespSession& Connect() { return sessions_.emplace_back(world->agents[0].core(), Caller{.user = 0}); }
  void Disconnect() { sessions_.pop_front(); }

  // Takes one turn, or as many as it needs.
  std::string Say(Session& session, std::string_view input, bool one_turn = false) {
    std::string replies;
    for (Session::State state = Session::State::kYields;
         state != Session::State::kNeedsInput && (!one_turn || replies.empty());) {
      Buffer out;
      const Now now = world->agents[0].ReadClocks();
      state = session.Run(input, out, now.boot, now);
      replies += out.text();
    }
    return replies;
  }
  std::string Say(std::string_view input) { return Say(Connect(), input); }

  World* world = nullptr;

 private:
  std::deque<RespSession> sessions_;
};

TEST_F(Sessions, ATransactionRunsWholeAtExecOrNotAtAll) {
  Start();
  EXPECT_EQ(Say("MULTI\nINCR orders\nINCR orders\nLPOP orders 2\nPING\nEXEC\nINCR orders\n"),
            "+OK\r\n+QUEUED\r\n+QUEUED\r\n+QUEUED\r\n+QUEUED\r\n*4\r\n:2\r\n:3\r\n*2\r\n$1\r\n4\r\n$"
            "1\r\n5\r\n+PONG\r\n:6\r\n");
  EXPECT_EQ(Say("multi\nINCR orders\ndiscard\nMULTI\nEXEC\n"), "+OK\r\n+QUEUED\r\n+OK\r\n+OK\r\n*0\r\n");
  EXPECT_TRUE(Has(Say("MULTI\nINCR orders\nFLUSHALL\nINCR orders\nEXEC\n"), "+QUEUED\r\n-EXECABORT"));
  EXPECT_TRUE(Has(Say("MULTI\nLPOP orders 0\nINCR orders\nEXEC\n"), "*2\r\n-BADCOUNT"));
  EXPECT_EQ(Say("EXEC\nDISCARD\nMULTI\nMULTI\n"),
            "-ERR EXEC without MULTI\r\n-ERR DISCARD without MULTI\r\n+OK\r\n-ERR MULTI calls can not be "
            "nested\r\n");
  EXPECT_EQ(Say("INCR orders\n"), ":8\r\n");
}

TEST_F(Sessions, ATransactionPastItsLimitCostsNoId) {
  Start();
  std::string commands = "MULTI\nINCR orders\n";
  while (commands.size() < kMaxTransactionBytes + 9'000) commands += fmt::format("ECHO {:08000}\n", 0);
  EXPECT_TRUE(Has(
      Say(commands + "EXEC\n"),
      "-EXECABORT no command of the transaction ran, because of this one: a transaction has at most 8 MiB"));
  EXPECT_EQ(Say("INCR orders\n"), ":2\r\n");
}

TEST_F(Sessions, UnsentTextStaysWithinOneBudget) {
  Start();
  for (std::size_t held = 3'600'000; held <= kMaxTotalHeldBytes; held += 3'600'000)
    ASSERT_TRUE(Say(Connect(), "LPOP uuid7 100000\n", true).starts_with("*100000"));
  EXPECT_TRUE(Say("LPOP uuid7 100000\n").starts_with("-THROTTLED"));
  EXPECT_TRUE(Say("LPOP uuid7 100\n").starts_with("*100"));
  Disconnect();
  for (int i = 0; i < 2; ++i) EXPECT_TRUE(Say("LPOP uuid7 100000\n").starts_with("*100000"));
}

TEST_F(Sessions, TheLibrarysCommandsGiveWhatIsAtHand) {
  Start({{"step", "5"}, {"max", "30"}, {"block_size", "10"}});
  EXPECT_EQ(Say("ID.RUN orders 2\nID.TEXT orders 9\n"), "+lasting 2 10 5\r\n+lasting 3 20 25 30\r\n");
  EXPECT_TRUE(Say("ID.TEXT ulid 2\n").starts_with("+timed 2 0"));
}

TEST_F(Sessions, AMaxRateHoldsForEveryCommandAndARefusalCostsNoId) {
  Start({{"max_rate", "100"}});
  world->RunFor(5s);
  EXPECT_TRUE(Has(Say("LPOP orders 101\n"), "no more than that at once"));
  EXPECT_EQ(Say("INCRBY orders 60\nID.RANGE orders 1000\n"), ":61\r\n*2\r\n$2\r\n62\r\n$3\r\n101\r\n");
  for (const char* command : {"INCR orders\n", "LPOP orders\n", "ID.RUN orders 1\n", "ID.TEXT orders 1\n"})
    EXPECT_TRUE(Has(Say(command), "-THROTTLED orders is limited to 100 IDs a second"));
  int served = 0;
  for (int i = 0; i < 10'000; ++i) {
    world->RunFor(1ms);
    served += Say("INCR orders\n").starts_with(':') ? 1 : 0;
  }
  EXPECT_NEAR(served, 1'000, 2);
  Must(world->Change({.name = "orders", .settings = {{"max_rate", "none"}}}));
  world->RunFor(5s);
  EXPECT_EQ(Say("INCRBY orders 5000\n"), fmt::format(":{}\r\n", 5'101 + served));
}

}  // namespace
}  // namespace idlease::sim
