// P7: stalls, retries and slow replies waste next to nothing.
#include "tests/unit/world_fixture.h"

namespace idlease::sim {
namespace {

class Stalls : public WorldFixture {
 protected:
  World& BeginWithBlocksOfTen(const WorldSetup& setup = {}) {
    return Begin(setup, {{"block_size", "10"}, {"reserve", "2s"}});
  }

  // Draws until the agent has given `count` more IDs, and says how many it has passed over.
  static std::int64_t CountGaps(World& world, std::int64_t last, int count) {
    const std::int64_t first = last;
    for (int drawn = 0, tries = 0; drawn < count; world.RunFor(100ms)) {
      if (++tries > 100 * count) throw std::runtime_error("the agent does not serve");
      if (const auto ids = world.Draw(0, "orders")) {
        last = ids->back();
        ++drawn;
      }
    }
    return last - first - count;
  }

  static std::size_t CountWorkers(World& world) {
    return Must(world.Ask(0, [](Allocator& core) { return core.leases().Workers({.sequence = "events"}); }))
        .workers.size();
  }
};

TEST_F(Stalls, FourMinutesOfPausedAllocatorsCostNothing) {
  World& world = BeginWithBlocksOfTen({.allocators = 2});
  Next("orders");
  world.RunFor(1s);
  for (AllocatorNode& allocator : world.allocators) allocator.Pause(4min);
  const std::int64_t last = Must(world.Draw(0, "orders", 9)).back();
  world.RunFor(5min);
  EXPECT_EQ(CountGaps(world, last, 100), 0);
}

TEST_F(Stalls, AWriteWhoseOutcomeIsUnknownCostsNothing) {
  World& world = BeginWithBlocksOfTen();
  const std::int64_t first = Next("orders");
  world.store.LoseNextReply(KeyOf<Sequence>("orders"));
  EXPECT_EQ(CountGaps(world, first, 100), 0);
}

TEST_F(Stalls, LostRepliesCostOneLeaseAtMostThoughOtherAgentsLeaseOn) {
  World& world = BeginWithBlocksOfTen({.agents = 2});
  Next("orders");
  world.agents[0].reply_delay = 1h;
  Must(world.Draw(0, "orders", 9));
  for (int i = 0; i < 3'000; ++i, world.RunFor(20ms)) Must(world.Draw(1, "orders", 1 + i % 2 * 20));
  const ListLeases request{.sequence = "orders", .agent = "agent0"};
  const LeaseList list = Must(world.Ask(0, [=](Allocator& core) { return core.leases().Leases(request); }));
  // The one that it has used, one that is lost, and one that waits for it.
  EXPECT_LE(list.leases.size(), 3U);

  world.agents[0].reply_delay = 0s;
  world.RunFor(5s);
  EXPECT_EQ(Next("orders"), list.leases.front().first);
}

TEST_F(Stalls, RetriesTakeOneWorkerId) {
  World& world = Begin();
  world.RunFor(1s);
  world.agents[0].Draw("events", Form::kList, 1, [](const auto&) {});
  world.RunUntil([&] { return !world.agents[0].core().DescribeHoldings().holdings.empty(); }, 1s);
  world.agents[0].reply_delay = 1h;
  world.RunFor(9s);
  EXPECT_EQ(CountWorkers(world), 1U);
  world.agents[0].reply_delay = 0s;
  world.RunFor(5s);
  Next("events");
  EXPECT_EQ(CountWorkers(world), 1U);
}

TEST_F(Stalls, AllocatorsThatAreSlowStillServeANewAgentEveryKind) {
  World& world = BeginWithBlocksOfTen({.allocators = 2});
  for (const auto& [there, back] : {std::pair(0ms, 2200ms), {2200ms, 0ms}, {1900ms, 1900ms}}) {
    world.agents[0].request_delay = there;
    world.agents[0].reply_delay = back;
    Restart(world.agents[0]);
    for (const char* name : {"orders", "events"}) std::ignore = world.Draw(0, name);
    world.RunFor(20s);
    for (int i = 0; i < 100; ++i, world.RunFor(1s)) Next("events");
    EXPECT_EQ(CountGaps(world, Next("orders"), 100), 0);
    EXPECT_EQ(world.agents[0].core().Problems(world.agents[0].ReadClocks().boot).at(0).code,
              "slow_allocator");
  }
}

TEST_F(Stalls, BlocksStillComeWhenRepliesTakeTwentySeconds) {
  World& world = BeginWithBlocksOfTen();
  const std::int64_t first = Next("orders");
  world.agents[0].reply_delay = 20s;
  EXPECT_EQ(CountGaps(world, first, 100), 0);
}

TEST_F(Stalls, ALeaseFromBeforeARecoveryIsNotOfferedAgain) {
  World& world = BeginWithBlocksOfTen();
  Next("orders");
  const SimStore::Snapshot snapshot = world.store.TakeSnapshot();
  world.agents[0].reply_delay = 1h;
  Must(world.Draw(0, "orders", 9));
  world.RunFor(5s);
  const std::int64_t leased = world.store.Peek(KeyOf<Sequence>("orders"))->As<Sequence>().leased_through;
  world.store.Restore(snapshot);
  world.RunFor(5s);
  Must(world.Recover());
  world.agents[0].reply_delay = 0s;
  world.RunFor(10s);
  EXPECT_GT(Next("orders"), leased);
}

}  // namespace
}  // namespace idlease::sim
