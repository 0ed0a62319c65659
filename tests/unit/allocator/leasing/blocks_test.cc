// Leasing blocks, and the ledger that remembers them.
#include "tests/simulation/run_seed.h"
#include "tests/unit/world_fixture.h"

namespace idlease::sim {
namespace {

const Key kOrders = KeyOf<Sequence>("orders");

class Blocks : public WorldFixture {
 protected:
  static Provenance Trace(World& world, const std::string& name, std::int64_t id) {
    return Must(world.Ask(0, [=](Allocator& core) {
      return core.leases().Trace({.sequence = name, .id = std::to_string(id)});
    }));
  }
  static LeaseList List(World& world, const ListLeases& request) {
    return Must(world.Ask(0, [=](Allocator& core) { return core.leases().Leases(request); }));
  }
  // An agent that is only a message.
  static Exchange AskFor(std::string name, std::int64_t instance) {
    return {.agent = {"a", "h", std::to_string(instance), "v"},
            .asks = {{.sequence = std::move(name), .ids = 1}}};
  }
};

TEST_F(Blocks, AWriteWhoseReplyIsLostLeasesNothingEvenIfARivalWritesTheSame) {
  World& world = Begin({.allocators = 2});
  world.RunFor(3s);
  world.store.LoseNextReply(kOrders);
  std::vector<BlockLease> leases;
  for (AllocatorNode& node : world.allocators) {
    node.Call([](Allocator& core) { return core.Serve(AskFor("orders", 1)); },
              [&](Result<ExchangeReply> reply) {
                if (const auto& block = reply->answers.at(0).block) leases.push_back(*block);
              });
  }
  world.RunFor(1s);
  ASSERT_EQ(leases.size(), 1U);
  EXPECT_GT(Next("orders"), leases[0].last);
}

TEST_F(Blocks, WaitingRequestsFoldIntoOneWrite) {
  World& world = Begin();
  Next("orders");
  const std::int64_t revision = world.store.Peek(kOrders)->revision;
  std::set<std::int64_t> firsts;
  for (int i = 0; i < 50; ++i) {
    world.allocators[0].Call([i](Allocator& core) { return core.Serve(AskFor("orders", i)); },
                             [&](Result<ExchangeReply> reply) {
                               firsts.insert(reply->answers.at(0).block.value_or(BlockLease()).first);
                             });
  }
  world.RunFor(1s);
  EXPECT_EQ(firsts.size(), 50U);
  EXPECT_EQ(world.store.Peek(kOrders)->revision, revision + 2);  // The first, and all that came during it.
}

TEST_F(Blocks, IdsRiseWhenThePrefetchArrivesAfterTheBlockRanOut) {
  World& world = Begin({}, {{"block_size", "10"}});
  Next("orders");
  world.allocators[0].Pause(1s);
  for (std::int64_t id = 2; id <= 40; ++id) EXPECT_EQ(Next("orders"), id);
}

TEST_F(Blocks, ASteadyCallerNeverWaits) {
  World& world = Begin({}, {{"block_size", "1000"}});
  Next("orders");
  for (int i = 0; i < 20'000; ++i, world.RunFor(1ms)) {
    const Micros began = world.timeline.now();
    Must(world.Draw(0, "orders", 20));
    ASSERT_EQ(world.timeline.now(), began) << i;
  }
}

TEST_F(Blocks, AHundredRestartsReuseNothingAndWasteOneBlockEach) {
  World& world = Begin();
  for (std::int64_t i = 0; i < 100; ++i) {
    EXPECT_EQ(Next("orders"), i * 1'000'000 + 1);
    Restart(world.agents[0]);
    if (i % 10 == 0) Restart(world.allocators[0]);
  }
}

TEST_F(Blocks, TheLastIdIsExactlyTheMaximumUntilThatIsRaised) {
  World& world = Begin({}, {{"start", "2147483600"}, {"max", "int32"}, {"block_size", "10"}});
  EXPECT_TRUE(Fails(world.Draw(0, "orders", 49), ErrorCode::kExhausted, "only 48 IDs left"));
  EXPECT_EQ(Must(world.Draw(0, "orders", 48)).back(), 2147483647);
  EXPECT_TRUE(Fails(world.Draw(0, "orders"), ErrorCode::kExhausted, "its maximum, 2147483647"));
  Must(world.Change({.name = "orders", .settings = {{"max", "int64"}}}));
  world.RunFor(kReportInterval + 100ms);
  EXPECT_EQ(Next("orders"), 2147483648);
  Must(world.Change({.name = "orders", .floor = kInt64Max}));
  world.RunFor(kReportInterval + 100ms);
  EXPECT_EQ(Next("orders"), kInt64Max);
  EXPECT_TRUE(Fails(world.Draw(0, "orders"), ErrorCode::kExhausted));
}

TEST_F(Blocks, ASequenceCanBeUsedTheMomentItIsCreatedThroughAnyAllocator) {
  World& world = Begin({.allocators = 2, .agents = 4});
  for (std::size_t agent = 0; agent < 4; ++agent)
    EXPECT_TRUE(Fails(world.Draw(agent, "new"), ErrorCode::kNoSequence, "\"new\""));
  Must(world.Create("new"));
  for (std::size_t agent = 0; agent < 4; ++agent) Next("new", agent);
}

TEST_F(Blocks, AFloodOfUnknownNamesLoadsNeitherTheAllocatorNorTheStore) {
  World& world = Begin();
  const std::int64_t calls = world.store.calls();
  for (int i = 0; i < 100'000; ++i, world.RunFor(100us))
    ASSERT_TRUE(world.Draw(0, fmt::format("typo{}", i)).Is(ErrorCode::kNoSequence));
  EXPECT_LT(world.agents[0].exchanges(), 70);
  EXPECT_LT(world.store.calls() - calls, 100);
  EXPECT_EQ(Next("orders"), 1);
}

TEST_F(Blocks, TheLedgerIsPagedAndPrunedByAgeAndSize) {
  WorldSetup setup{.allocators = 2, .agents = 2};
  setup.config.block_ledger = {4, 10};
  setup.config.ledger_life = 10min;
  World& world = Begin(setup, {{"block_size", "10"}});
  for (std::size_t i = 0; i < 100; ++i) {
    Restart(world.agents[i % 2]);
    Next("orders", i % 2);
    world.agents[i % 2].Kill();
    world.RunFor(50ms);
  }
  world.RunFor(5s);
  const std::vector<LeaseInfo> kept = List(world, {.sequence = "orders", .limit = 1000}).leases;
  EXPECT_LT(world.store.Peek(kOrders)->ledger().recent.size(), 4U);
  EXPECT_EQ(kept.size() / 4, 10U);
  for (const LeaseInfo& lease : kept) {
    for (const auto id : {lease.first, lease.last})
      EXPECT_EQ(Trace(world, "orders", id.value_or(0)).lease.value_or(LeaseInfo()).instance, lease.instance);
  }
  EXPECT_EQ(Trace(world, "orders", kept.back().first.value_or(0) - 1).verdict, Verdict::kPruned);
  EXPECT_EQ(Trace(world, "orders", kept.front().last.value_or(0) + 1).verdict, Verdict::kNeverLeased);
  EXPECT_TRUE(List(world, {.limit = 5}).truncated);
  for (const LeaseInfo& lease : List(world, {.agent = "agent1"}).leases) EXPECT_EQ(lease.agent, "agent1");
  EXPECT_EQ(List(world, {.since = kept[2].granted_at}).leases.size(), 3U);

  world.RunFor(11min);
  EXPECT_EQ(List(world, {}).leases.size(), kept.size() % 4);
  for (const auto& [key, node] : world.store.TakeSnapshot()) EXPECT_FALSE(IsKeyOf<Page>(key)) << key;
}

TEST_F(Blocks, WhoisNamesEachHolderOfAWorkerIdAndKnowsASkippedId) {
  World& world = Begin({.agents = 2}, {}, {{"bits", "41,0,0,12"}});
  std::vector<std::int64_t> ids;
  for (std::size_t i = 0; i < 40; ++i) {
    world.agents[i % 2].Start();
    ids.push_back(Next("events", i % 2));
    world.agents[i % 2].Stop();
    world.RunFor(50ms);
  }
  for (std::size_t i = 0; i < ids.size(); ++i)
    EXPECT_EQ(Trace(world, "events", ids[i]).lease.value_or(LeaseInfo()).agent, world.agents[i % 2].name());
  EXPECT_EQ(Trace(world, "events", ids[0] + (10 << 12)).verdict, Verdict::kNeverLeased);
  Must(world.Change({.name = "orders", .floor = 100}));
  EXPECT_EQ(Trace(world, "orders", 99).verdict, Verdict::kSkipped);
}

TEST_F(Blocks, PastTheLimitOfAgentsANewOneIsServedButNotListedUntilOthersFallSilent) {
  World& world = Begin({.allocators = 2});
  Next("orders");
  world.agents[0].Kill();
  world.RunFor(kStaleAfter);
  std::size_t heard = 0;
  const auto report = [&](std::size_t instance) {
    world.allocators[0].Call(
        [=](Allocator& core) { return core.Serve({.agent = {"a", "h", std::to_string(instance), "v"}}); },
        [&](const Result<ExchangeReply>& reply) { heard += reply ? 1U : 0U; });
  };
  for (std::size_t i = 0; i <= kMaxAgents; ++i) report(i);
  EXPECT_EQ(heard, kMaxAgents + 1);
  world.agents[0].allocators = {&world.allocators[0]};
  world.agents[0].Start();
  Next("events");
  world.RunFor(3s);
  EXPECT_EQ(Assess(1).agents.live, static_cast<int>(kMaxAgents));
  EXPECT_TRUE(Has(Problems(1), "too_many_agents"));
  world.RunFor(2 * kStaleAfter + kReportInterval);
  EXPECT_EQ(Assess().agents.live, 1);
  EXPECT_FALSE(Has(Problems(), "too_many_agents"));
}

TEST_F(Blocks, AClusterHoldsItsLimitOfSequencesAndRefusesTheNext) {
  World& world = Begin();
  for (std::size_t i = 2; i < kMaxSequences; ++i) Must(world.Create(fmt::format("s{}", i)));
  EXPECT_TRUE(Fails(world.Create("more"), ErrorCode::kTooLarge, "at most 20000"));
  Restart(world.allocators[0]);
  ASSERT_TRUE(world.AwaitServing());
  for (std::size_t i = 2; i < kMaxSequences; i += 2) ASSERT_EQ(Next(fmt::format("s{}", i)), 1);
}

TEST(Simulator, ASeedReplaysTheSameHistory) {
  for (std::uint64_t seed = 1; seed <= 30; ++seed) EXPECT_EQ(RunSeed(seed, false), RunSeed(seed, false));
}

}  // namespace
}  // namespace idlease::sim
