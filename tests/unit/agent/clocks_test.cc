#include "common/ids/setting_flags.h"
#include "tests/unit/world_fixture.h"

namespace idlease::sim {
namespace {

using Clocks = WorldFixture;

const SettingFlags kOneWorker{{"bits", "41,0,0,12"}};

TEST_F(Clocks, NoRepeatAfterAKillAndAClockSetBackASecond) {
  World& world = Begin({}, {}, kOneWorker);
  const std::int64_t before = Must(world.Draw(0, "events", 50'000)).back();
  world.agents[0].SetClock(-1s);
  Restart(world.agents[0]);
  EXPECT_TRUE(Fails(world.Draw(0, "events"), ErrorCode::kUnavailable, "the first is free at"));
  world.RunFor(9s);
  EXPECT_GT(Next("events"), before);
}

TEST_F(Clocks, ARestartWithTheStoreDownAndTheClockBackRefusesAndSaysWhy) {
  World& world = Begin();
  Next("events");
  world.store.SetUp(false);
  world.agents[0].SetClock(-60s);
  Restart(world.agents[0]);
  const auto refusal = world.Draw(0, "events");
  EXPECT_TRUE(Fails(refusal, ErrorCode::kUnavailable, "cannot reach the store"));
  EXPECT_TRUE(Fails(refusal, ErrorCode::kUnavailable, "60.0 s behind"));
  world.store.SetUp(true);
  world.RunFor(3s);
  EXPECT_TRUE(Fails(world.Draw(0, "events"), ErrorCode::kUnavailable, "60.0 s behind"));
  Next("orders");
}

TEST_F(Clocks, AClockThatWasRightOnlyAsItAskedDoesNotLockAWorkerIdAway) {
  World& world = Begin({}, {}, kOneWorker);
  AgentNode& agent = world.agents[0];
  agent.SetClock(8h);
  Restart(agent);
  EXPECT_TRUE(Fails(world.Draw(0, "events"), ErrorCode::kUnavailable, "ahead"));
  for (int asks = 0; asks < 10 && !world.store.Peek(WorkerKey("events", 0)); ++asks) {
    agent.SetClock(0s);
    world.RunUntil([&, before = agent.exchanges()] { return agent.exchanges() > before; }, 5s);
    agent.SetClock(8h);
    world.RunFor(100ms);
  }
  world.RunFor(5s);
  ASSERT_TRUE(world.store.Peek(WorkerKey("events", 0)));
  EXPECT_LT(world.store.Peek(WorkerKey("events", 0))->progress().bound,
            UnixMillis(TrueTime() + kFirstWorkerLease));
  agent.SetClock(0s);
  world.RunFor(2 * kFirstWorkerLease);
  Next("events");
}

TEST_F(Clocks, AStepBackOfOneTickAndForwardAgainRepeatsNothing) {
  World& world = Begin();
  std::set<std::int64_t> ids;
  for (const Duration skew : {0ms, -1ms, 0ms}) {
    world.agents[0].SetClock(skew);
    for (const std::int64_t id : Must(world.Draw(0, "events", 3))) ids.insert(id);
  }
  EXPECT_EQ(ids.size(), 9U);
}

TEST_F(Clocks, TwoMinutesBackUnderLoadCausesNoErrorAndRaisesAnAlarm) {
  World& world = Begin();
  for (int i = 0; i < 3000; ++i) {
    if (i == 100) world.agents[0].SetClock(-2min);
    Must(world.Draw(0, "events", 100));
    world.RunFor(20ms);
  }
  EXPECT_TRUE(Has(Problems(), "clock_skew: the agent's clock"));
  world.agents[0].SetClock(0s);
  world.RunFor(5s);
  EXPECT_TRUE(Assess().healthy);
}

TEST_F(Clocks, AnHourBackAfterATickIsUsedUpCostsOneTick) {
  World& world = Begin();
  Must(world.Draw(0, "events", 4096));
  world.agents[0].SetClock(-1h);
  const Micros began = world.timeline.now();
  const std::int64_t exchanges = world.agents[0].exchanges();
  Must(world.Draw(0, "events", 4096));
  EXPECT_LE(world.timeline.now() - began, 1ms);
  EXPECT_LE(world.agents[0].exchanges(), exchanges + 1);  // For an extra worker ID.
}

TEST_F(Clocks, OneHostFarAheadLeavesNoFutureIdOrCeiling) {
  World& world = Begin({.agents = 2});
  const Key key = WorkerKey("events", NextParts().worker);
  for (const Duration leap : {Duration(365 * 24h), Duration(std::int64_t{1} << 32)}) {
    for (AgentNode& agent : world.agents) agent.SetClock(leap);
    Restart(world.agents[1]);
    world.RunFor(1min);
    EXPECT_LE(NextParts().time, TrueTime());
    EXPECT_TRUE(Fails(world.Draw(1, "events"), ErrorCode::kUnavailable, "ahead of the allocator's"));
    EXPECT_LE(world.store.Peek(key)->As<Worker>().ceiling, TrueTime() + 2 * kDefaultReserve);
    for (AgentNode& agent : world.agents) agent.SetClock(0s);
    world.RunFor(3s);
    EXPECT_LE(NextParts(1).time, TrueTime());
  }
}

TEST_F(Clocks, AWrongAllocatorClockStopsNoRenewalAndAgentsTurnToAnother) {
  World& world = Begin({.allocators = 2});
  world.allocators[0].SetClock(24h);
  for (int i = 0; i < 8; ++i) {
    Restart(world.agents[0]);
    Next("events");
  }
  world.allocators[1].Kill();
  world.RunFor(10min);
  Next("events");
}

TEST_F(Clocks, TheEndOfTheTimeBitsIsAnError) {
  World& world = Begin({}, {}, {{"bits", "16,0,4,4"}, {"epoch", FormatTime(kStart)}});
  Next("events");
  world.RunFor(65s);
  Next("events");
  world.RunFor(1s);
  EXPECT_TRUE(Fails(world.Draw(0, "events"), ErrorCode::kExhausted, "time bits"));
  Restart(world.agents[0]);
  EXPECT_TRUE(Fails(world.Draw(0, "events"), ErrorCode::kExhausted, "time bits"));
  EXPECT_TRUE(Has(Problems(), "exhausted"));
}

}  // namespace
}  // namespace idlease::sim
