#include "tests/unit/world_fixture.h"

namespace idlease::sim {
namespace {

using WorkerIds = WorldFixture;

TEST_F(WorkerIds, DifferForAgentsThatLookAlike) {
  World& world =
      Begin({.allocators = 2, .agents = 8}, {}, {{"bits", "41,0,4,12"}, {"exclude_workers", "0-6,9"}});
  std::set<int> workers;
  for (std::size_t i = 0; i < 8; ++i) {
    world.agents[i].identity = {"twin", "host", "", "1"};
    Restart(world.agents[i]);
    workers.insert(NextParts(i).worker);
  }
  EXPECT_EQ(workers, (std::set{7, 8, 10, 11, 12, 13, 14, 15}));
}

TEST_F(WorkerIds, TwoThousandCrashesAllStartAndAFullPoolIsAClearError) {
  World& world = Begin({.agents = 33}, {}, {{"layout", "twitter"}});
  for (int i = 0; i < 2000; ++i) {
    Restart(world.agents[32]);
    Next("events", 32);
    world.agents[32].Kill();
    world.RunFor(400ms);
  }
  world.RunFor(kFirstWorkerLease);
  for (std::size_t i = 0; i < 32; ++i) Next("events", i);
  world.agents[32].Start();
  EXPECT_TRUE(Fails(world.Draw(32, "events"), ErrorCode::kUnavailable,
                    "32 of the 32 worker IDs of events are leased; the first is free at 20"));
  EXPECT_TRUE(Has(Problems(), "no_worker"));
}

TEST_F(WorkerIds, AnAgentThatIsCutOffHasStoppedBeforeAnotherHasItsWorkerId) {
  World& world = Begin({.agents = 2}, {}, {{"bits", "41,0,0,12"}});
  std::int64_t last = Next("events");
  world.agents[0].CutFromAllocators(1h);
  while (const auto ids = world.Draw(0, "events")) {
    last = ids->back();
    world.RunFor(100ms);
  }
  EXPECT_GT(Next("events", 1), last);
  EXPECT_TRUE(Fails(world.Draw(0, "events"), ErrorCode::kUnavailable, "timed out"));
}

TEST_F(WorkerIds, ALiveRecordDeletedByHandRaisesAnAlarmAndIsNotLeasedAgain) {
  World& world = Begin({.allocators = 2, .agents = 2}, {}, {{"bits", "41,0,0,12"}});
  Next("events");
  world.store.Put(WorkerKey("events", 0), nullptr);
  // This one has no witness of it, and knows only that it is listed.
  world.allocators[1].LoseDisk();
  world.allocators[1].Start();
  EXPECT_FALSE(world.Draw(1, "events"));
  ASSERT_TRUE(world.AwaitServing());
  for (const std::size_t allocator : {0U, 1U})
    EXPECT_TRUE(Has(Problems(allocator), "workers/events/0 is missing"));
  EXPECT_EQ(world.store.Peek(WorkerKey("events", 0)), nullptr);
}

TEST_F(WorkerIds, ADatacenterTooLargeForItsBitsIsRefusedNotMasked) {
  World& world = Begin({}, {}, {{"layout", "twitter"}});
  world.agents[0].identity.datacenter = 32;
  Restart(world.agents[0]);
  EXPECT_TRUE(Fails(world.Draw(0, "events"), ErrorCode::kUnavailable, "--datacenter 32 does not fit"));
  world.agents[0].identity.datacenter = 31;
  Restart(world.agents[0]);
  EXPECT_EQ(NextParts().datacenter, 31);
}

TEST_F(WorkerIds, ACleanExitFreesTheWorkerIdAtOnce) {
  World& world = Begin({.agents = 2}, {}, {{"bits", "41,0,0,12"}});
  Next("events");
  world.RunFor(1h);
  const std::int64_t last = Next("events");
  world.agents[0].Stop();
  world.RunFor(20ms);
  EXPECT_FALSE(world.agents[0].alive());
  EXPECT_GT(Next("events", 1), last);
}

TEST_F(WorkerIds, LeasesGrowUntilTheReserveIsInHandButNeverPastTwiceIt) {
  World& world = Begin();
  const Key key = WorkerKey("events", NextParts().worker);
  const auto in_hand = [&] { return world.store.Peek(key)->As<Worker>().ceiling - TrueTime(); };
  EXPECT_LE(in_hand(), kFirstWorkerLease);
  world.RunFor(kDefaultReserve / 2);
  for (int i = 0; i < 360; ++i, world.RunFor(10s)) {
    ASSERT_GE(in_hand(), kDefaultReserve);
    ASSERT_LE(in_hand(), 2 * kDefaultReserve);
  }
}

TEST_F(WorkerIds, ABusyAgentLeasesMoreWhileOverHalfAreFreeAndGivesThemBack) {
  World& world = Begin({.agents = 2}, {}, {{"bits", "41,0,3,2"}});
  const auto list_workers = [&] {
    return Must(world.Ask(0, [](Allocator& core) { return core.leases().Workers({.sequence = "events"}); }));
  };
  Must(world.Draw(0, "events", 400));
  EXPECT_EQ(list_workers().free, 4);
  const Micros began = world.timeline.now();
  Must(world.Draw(0, "events", 1600));
  EXPECT_LE(world.timeline.now() - began, 101ms);  // Four IDs a tick from each of four.
  Next("events", 1);

  world.RunFor(kFirstWorkerLease + 1s);
  EXPECT_EQ(list_workers().free, 6);
  Must(world.Draw(0, "events", 400));
  EXPECT_EQ(list_workers().free, 4);
  world.agents[0].Stop();
  world.RunFor(1s);
  EXPECT_EQ(list_workers().free, 7);
}

TEST_F(WorkerIds, APoolOfTwiceTheAgentsHoldsWhileEachIsKilledYoung) {
  constexpr std::size_t kAgents = 32;
  World& world = Begin({.allocators = 2, .agents = kAgents}, {}, {{"bits", "41,0,6,12"}});
  for (int turn = 0; turn < 10 * static_cast<int>(kAgents); ++turn) {
    const std::size_t agent = static_cast<std::size_t>(turn) % kAgents;
    Restart(world.agents[agent]);
    ASSERT_TRUE(world.Draw(agent, "events")) << turn;
    world.RunFor(20'000ms / kAgents);
  }
}

TEST_F(WorkerIds, AFullPoolStillGivesTheWholeReserveAfterHalfOfIt) {
  World& world = Begin({.agents = 2}, {}, {{"bits", "41,0,1,12"}});
  Next("events", 1);
  const Key key = WorkerKey("events", NextParts().worker);
  world.RunFor(kDefaultReserve / 2);
  for (int i = 0; i < 100; ++i, world.RunFor(10s))
    ASSERT_GE(world.store.Peek(key)->As<Worker>().ceiling - TrueTime(), kDefaultReserve);
}

TEST_F(WorkerIds, NoRenewalLocksOneForYears) {
  World& world = Begin();
  const int worker = NextParts().worker;
  const Key key = WorkerKey("events", worker);
  const WorkerHold hold{worker, world.store.Peek(key)->As<Worker>().fencing_token.value()};
  const Exchange renewal{.agent = world.agents[0].identity,
                         .time = TrueTime() + 20 * 365 * 24h,
                         .asks = {{.sequence = "events", .duration = 10s, .held = hold}}};
  const ExchangeReply reply = Must(world.Ask(0, [=](Allocator& core) { return core.Serve(renewal); }));
  EXPECT_EQ(reply.answers.at(0).error.value().code, ErrorCode::kClockSkew);
  EXPECT_LE(world.store.Peek(key)->As<Worker>().ceiling, TrueTime() + kFirstWorkerLease);
}

TEST_F(WorkerIds, EveryLayoutIsServed) {
  World& world = Begin();
  for (const char* name : {"default", "twitter", "discord", "instagram", "js-safe"}) {
    const Layout layout =
        Must(world.Create(name, {{"kind", "snowflake"}, {"layout", name}})).settings.snowflake()->layout;
    const std::vector<std::int64_t> ids = Must(world.Draw(0, name, 10'000));
    EXPECT_EQ(ids.size(), 10'000U);
    EXPECT_LE(std::chrono::abs(Must(layout.Decode(ids.back())).time - TrueTime()), layout.tick) << name;
    EXPECT_EQ(world.Draw(0, name, 1, Form::kInteger).Is(ErrorCode::kWide), layout.name != "js-safe") << name;
  }
}

}  // namespace
}  // namespace idlease::sim
