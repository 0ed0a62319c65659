#include "common/api/status_summary.h"
#include "tests/unit/world_fixture.h"

namespace idlease::sim {
namespace {

TEST(Problems, AMessagesOwnNextStepBecomesTheRemedy) {
  const Problem problem = Diagnose("record_missing", "k", "the record k is missing; run `idlease recover`");
  EXPECT_EQ(problem.happened, "the record k is missing");
  EXPECT_EQ(problem.remedy, "run `idlease recover`");
  EXPECT_EQ(problem.message, "the record k is missing. For callers: " + problem.effect.value_or("") +
                                 ". Run `idlease recover`");
}

TEST(Problems, ANextStepWithNothingToTypeGetsTheUsualCommand) {
  const Problem problem = Diagnose("clock_skew", "a", ClockSkew(kStart, kStart + 1h).message);
  EXPECT_TRUE(Has(problem.remedy.value_or(""), "check their time sync. `timedatectl`"));
  EXPECT_FALSE(Diagnose("of_a_newer_release", "a", "something").warning);
}

TEST(MergedStatus, CompletesTheProblemsOfAnOldAllocator) {
  const Status old{.store = {"zookeeper", StoreState::kFrozen},
                   .allocators = {{"id", "a:1"}},
                   .problems = {{"capacity_warning", "orders", "60.0% used"},
                                {"store_frozen", "a:1", "leasing stopped. Run `idlease recover`"}}};
  const Status status = Must(MergeStatuses({{"a:1", old}}));
  EXPECT_FALSE(status.healthy);
  EXPECT_EQ(status.problems.at(0).remedy, "run `idlease recover`");
  EXPECT_TRUE(status.problems.at(1).warning);
}

TEST(MergedStatus, DoesNotMixTwoClusters) {
  const Status status = Must(
      MergeStatuses({{"a:1", Status{.cluster = "one"}},
                     {"b:1", Status{.problems = {Diagnose("paused", "orders", "")}, .cluster = "two"}}}));
  ASSERT_EQ(status.problems.size(), 1U);
  EXPECT_EQ(status.problems[0].code, "mixed_clusters");
  EXPECT_EQ(status.problems[0].subject, "b:1");
}

using Outlooks = WorldFixture;

TEST_F(Outlooks, ALeaseThatKeepsFailingIsToldBeforeAnyCallerIsRefused) {
  World& world = Begin({}, {{"block_size", "1000"}});
  Next("orders");
  world.timeline.faults.disk_failure = 1000;
  for (int second = 0; second < 8; ++second) {
    Must(world.Draw(0, "orders", 50));
    world.RunFor(1s);
  }
  const Status status = Assess();
  ASSERT_TRUE(status.first_dry);
  EXPECT_EQ(status.first_dry->sequence, "orders");
  EXPECT_NEAR(static_cast<double>(status.first_dry->lasts / 1s), 12, 3);  // 600 IDs at 50 a second.
  EXPECT_TRUE(Has(Problems(), "no_lease: leasing fails for agent0"));
}

TEST_F(Outlooks, AnyOneAllocatorTellsOfAnotherOnesAgentsInTime) {
  World& world = Begin({.allocators = 2, .agents = 2});
  Next("orders");
  world.RunFor(kAgentWait);
  world.agents[0].Kill();
  world.agents[1].identity.datacenter = 1;
  Restart(world.agents[1]);
  for (int second = 0; second < 15; ++second) {
    ASSERT_FALSE(world.Draw(1, "events"));
    world.RunFor(1s);
  }
  for (const std::size_t allocator : {0U, 1U}) {
    EXPECT_TRUE(Has(Problems(allocator), "refusing: callers are being refused on agent1"));
    EXPECT_TRUE(Has(Problems(allocator), "agent_silent: 1 agent stopped reporting"));
  }
}

TEST_F(Outlooks, RefusalsThatHaveEndedAreAWarningAndThenNothing) {
  World& world = Begin();
  world.store.SetUp(false);
  ASSERT_FALSE(world.Draw(0, "orders"));
  world.store.SetUp(true);
  ASSERT_TRUE(world.AwaitServing());
  world.RunFor(kMaxBackoff);
  Next("orders");
  world.RunFor(kReportInterval);
  EXPECT_TRUE(Has(Problems(), "refused_lately"));
  EXPECT_TRUE(Assess().healthy);
  world.RunFor(kRefusalMemory);
  EXPECT_EQ(Problems(), "");
}

TEST_F(Outlooks, ACallersOwnMistakesAreNoProblem) {
  World& world = Begin({}, {{"max_rate", "1"}});
  Next("orders");
  EXPECT_TRUE(Fails(world.Draw(0, "orders", 100), ErrorCode::kThrottled));
  EXPECT_TRUE(Fails(world.Draw(0, "ordrs"), ErrorCode::kNoSequence));
  world.RunFor(2 * kReportInterval);
  EXPECT_EQ(Problems(), "");
}

TEST_F(Outlooks, ADeadAllocatorsNoteFromTheFutureDoesNotKeepItAlive) {
  World& world = Begin({.allocators = 2});
  Next("orders");
  world.allocators[1].SetClock(8h);
  world.RunFor(kPublishInterval + kHeartbeatInterval);
  world.allocators[1].Kill();
  world.RunFor(kPublishInterval + kStaleAfter);
  EXPECT_TRUE(Problems().starts_with("allocator_silent")) << Problems();
  EXPECT_EQ(Assess().agents.live, 1);
}

TEST_F(Outlooks, AnAgentThatReturnsAfterHoursIsLiveThoughTheAllocatorRestarted) {
  World& world = Begin();
  Next("orders");
  world.agents[0].CutFromAllocators(kGoneAfter + 2min);
  world.RunFor(kGoneAfter + 1min);
  Restart(world.allocators[0]);
  world.RunFor(2min);
  EXPECT_EQ(Assess().agents.live, 1);
  EXPECT_EQ(Problems(), "");
}

}  // namespace
}  // namespace idlease::sim
