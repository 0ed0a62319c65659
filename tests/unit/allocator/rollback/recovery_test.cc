// A store that went back. tests/integration/allocator/rollback/recovery_test.cc does the like to real stores.
#include "allocator/core/rollback/receipts.h"
#include "tests/simulation/backup.h"
#include "tests/unit/world_fixture.h"

namespace idlease::sim {
namespace {

const Key kOrders = KeyOf<Sequence>("orders");

class Rollback : public WorldFixture {
 protected:
  // Each new agent leases a block of its own.
  std::int64_t LeaseBlocks(World& world, int blocks) {
    std::int64_t id = 0;
    for (int i = 0; i < blocks; ++i) {
      Restart(world.agents[0]);
      id = Next("orders");
    }
    return id;
  }
};

TEST_F(Rollback, AWipedStoreGivesNoLeaseAndNothingIsCreatedAgain) {
  World& world = Begin({.allocators = 2});
  const std::int64_t last = LeaseBlocks(world, 3);
  world.store.Restore({});
  EXPECT_EQ(Next("orders"), last + 1);  // Agents serve on from what they hold.
  Restart(world.agents[0]);
  world.RunFor(1min);
  EXPECT_TRUE(Fails(world.Draw(0, "orders"), ErrorCode::kUnavailable, "wiped"));
  EXPECT_TRUE(Fails(world.Create("orders"), ErrorCode::kFrozen));
  EXPECT_TRUE(world.store.TakeSnapshot().empty());
  Must(world.Recover());
  world.RunFor(7s);
  EXPECT_EQ(Next("orders"), last + 1'000'000);
}

TEST_F(Rollback, FiveBlocksAfterABackupAreNoticedAndRecoveryMovesPastThem) {
  World& world = Begin();
  const SimStore::Snapshot snapshot = world.store.TakeSnapshot();
  const std::int64_t last = LeaseBlocks(world, 5);
  world.store.Restore(snapshot);
  world.RunFor(1s);
  EXPECT_TRUE(Has(Problems(), "the store went back"));
  EXPECT_TRUE(Has(Problems(), "Run `idlease recover`"));
  const RecoveryPlan plan = Must(world.Recover());
  EXPECT_EQ(plan.counters.at(0).recovered, 5'000'000);
  EXPECT_FALSE(plan.snowflake_resumes_at);
  EXPECT_GT(LeaseBlocks(world, 1), last);
  EXPECT_FALSE(Must(world.Recover()).needed);
}

TEST_F(Rollback, AnAgentsReceiptFreezesAStoreThatNoAllocatorCanFault) {
  World& world = Begin();
  world.RunFor(3s);
  world.allocators[0].Kill();
  const SimStore::Snapshot snapshot = world.store.TakeSnapshot();
  const WitnessState disk = world.allocators[0].disk();
  world.allocators[0].Start();
  LeaseBlocks(world, 3);
  world.allocators[0].ReplaceDisk(disk);
  world.store.Restore(snapshot);
  world.allocators[0].Start();
  world.RunFor(4s);
  EXPECT_EQ(Assess().store.state, StoreState::kFrozen);
  EXPECT_TRUE(Fails(world.Recover(), ErrorCode::kRefused, "--margin"));
  EXPECT_EQ(Must(world.Recover({.margin = 10, .hold_workers = 1h})).counters.at(0).recovered, 3'000'010);
}

TEST_F(Rollback, AnUnsignedClaimFreezesNothing) {
  World& world = Begin();
  world.RunFor(kYoungCluster);
  const Receipt forged = SignReceipt({.receipt_key = "a guess"}, kOrders, {9, 9, 9'000'000});
  Must(world.Ask(0, [&](Allocator& core) {
    return core.Serve({.agent = {"a", "h", "i", "v"}, .asks = {{.sequence = "orders", .receipt = forged}}});
  }));
  world.RunFor(kStaleAfter);
  EXPECT_TRUE(Assess().healthy);
  EXPECT_EQ(Next("orders"), 1);
}

TEST_F(Rollback, WithNoWitnessLeftItTakesAMarginAndHoldsBackWorkerIds) {
  World& world = Begin();
  const SimStore::Snapshot snapshot = world.store.TakeSnapshot();
  LeaseBlocks(world, 2);
  Next("events");
  world.allocators[0].LoseDisk();
  world.store.Restore(snapshot);
  world.allocators[0].Start();
  Restart(world.agents[0]);
  world.RunFor(1min);
  EXPECT_EQ(Assess().store.state, StoreState::kUnvouched);
  EXPECT_TRUE(Fails(world.Recover(), ErrorCode::kRefused, "--margin"));
  world.allocators[0].SetClock(24h);
  EXPECT_TRUE(Fails(world.Recover({.margin = 1}), ErrorCode::kClockSkew, "ahead of yours"));
  world.allocators[0].SetClock(0s);
  const WallTime resumes = Must(world.Recover({.floors = {{"orders", 7'000'000}}, .hold_workers = 1h}))
                               .snowflake_resumes_at.value_or(kStart);
  EXPECT_GE(resumes, TrueTime() + 2 * kDefaultReserve);
  world.RunFor(3s);
  EXPECT_EQ(Next("orders"), 7'000'000);
  EXPECT_TRUE(Fails(world.Draw(0, "events"), ErrorCode::kUnavailable, FormatTime(resumes)));
  world.RunFor(resumes - TrueTime());
  world.RunFor(2s);
  Next("events");
}

TEST_F(Rollback, AMarginOutlivesASecondRestoreRightAfterTheRecovery) {
  World& world = Begin();
  const SimStore::Snapshot snapshot = world.store.TakeSnapshot();
  const std::int64_t last = LeaseBlocks(world, 2);
  world.agents[0].Kill();
  world.allocators[0].LoseDisk();
  world.store.Restore(snapshot);
  world.allocators[0].Start();
  world.RunFor(6s);
  Must(world.Recover({.margin = 9'000'000, .hold_workers = 0s}));
  EXPECT_EQ(world.allocators[0].disk().records.at(kOrders)->progress().bound, 9'000'000);
  world.store.Restore(snapshot);
  Restart(world.allocators[0]);
  world.RunFor(1s);
  Must(world.Recover({.margin = 0, .hold_workers = 0s}));
  EXPECT_GT(LeaseBlocks(world, 1), last);
}

TEST_F(Rollback, AnAgentObeysAgainAfterRecoveriesThatWereThemselvesLost) {
  World& world = Begin();
  const SimStore::Snapshot snapshot = world.store.TakeSnapshot();
  for (int recoveries = 0; recoveries < 2; ++recoveries) {
    Must(world.Change({.name = "events", .state = SequenceState::kPaused}));
    world.store.Restore(snapshot);
    world.RunFor(1s);
    ASSERT_TRUE(Must(world.Recover()).applied);
    world.RunFor(7s);
  }
  EXPECT_TRUE(Fails(world.Draw(0, "events"), ErrorCode::kPaused));  // So it has terms, but no receipt.
  world.allocators[0].LoseDisk();
  world.store.Restore(snapshot);
  world.allocators[0].Start();
  world.RunFor(6s);
  const RecoveryPlan plan = Must(world.Recover({.margin = 1, .hold_workers = 1h}));
  world.RunFor(plan.snowflake_resumes_at.value_or(kStart) - TrueTime() + 5s);
  Next("events");
}

TEST_F(Rollback, ARecordLeftByAnUnfinishedRecoveryIsReasonForAnother) {
  World& world = Begin();
  Record record = *world.store.Peek(kOrders);
  ++record.epoch;
  world.store.Put(kOrders, Share(record));
  EXPECT_TRUE(world.RunUntil(
      [&] {
        return Fails(world.allocators[0].core().Ready(), ErrorCode::kUnavailable, "run `idlease recover`");
      },
      5s));
  EXPECT_TRUE(Must(world.Recover()).applied);
  Next("orders");
}

TEST_F(Rollback, AWitnessThatReturnsFreezesAgainIfTheMarginWasTooSmall) {
  World& world = Begin({.allocators = 2});
  const SimStore::Snapshot snapshot = world.store.TakeSnapshot();
  world.RunFor(3s);
  world.allocators[0].Kill();
  LeaseBlocks(world, 3);
  world.allocators[1].Kill();
  world.agents[0].Kill();
  world.store.Restore(snapshot);
  world.allocators[0].Start();
  world.RunFor(1s);
  Must(world.Recover({.margin = 5, .hold_workers = 0s}));
  world.allocators[1].Start();
  world.RunFor(3s);
  EXPECT_EQ(Assess().store.state, StoreState::kFrozen);
  Must(world.Recover());
  world.RunFor(7s);
  EXPECT_EQ(LeaseBlocks(world, 1), 3'000'001);
}

TEST_F(Rollback, ADeletedCounterCannotBeCreatedAgainEvenThroughANewAllocator) {
  World& world = Begin({.allocators = 2});
  LeaseBlocks(world, 1);
  world.RunFor(3s);
  world.agents[0].Kill();
  world.store.Put(kOrders, nullptr);
  world.allocators[0].LoseDisk();
  world.allocators[0].Start();
  ASSERT_TRUE(world.AwaitServing());
  EXPECT_TRUE(Fails(world.Create("orders"), ErrorCode::kMissing, "sequences/orders is missing"));
}

TEST_F(Rollback, AnAllocatorThatWasAwayLongWaitsForAPeer) {
  World& world = Begin({.allocators = 2});
  world.allocators[1].Kill();
  world.RunFor((kMaxHeartbeatsMissed + 5) * kHeartbeatInterval);
  world.allocators[0].Kill();
  world.allocators[1].Start();
  world.RunFor(1min);
  EXPECT_TRUE(Has(Problems(1), "store_unvouched"));
  world.allocators[0].Start();
  world.RunFor(kWitnessWait + 100ms);
  EXPECT_TRUE(world.allocators[0].core().Ready());
  EXPECT_TRUE(world.AwaitServing());
  world.RunFor(kMaxBackoff);
  Next("orders");
}

TEST_F(Rollback, AnAllocatorHasWitnessedEachOneThatItVouchedFor) {
  World& world = Begin({.allocators = 2});
  Next("orders");
  for (const AllocatorNode& node : world.allocators)
    EXPECT_EQ(node.disk().records.at(kClusterKey)->As<Cluster>().members.size(), 2U);
}

TEST_F(Rollback, AnOldFinalBackupNeedsAMarginSinceItMayHaveBeenUsed) {
  World& source = Begin();
  LeaseBlocks(source, 2);
  const Backup backup = Must(source.Ask(0, [](Allocator& core) { return CopyStore(core, true); }));
  EXPECT_TRUE(Fails(source.Recover({.margin = 1}), ErrorCode::kRefused, "for good"));
  for (const Duration age : {Duration(1min), Duration(2h)}) {
    World target(2);
    target.RunFor(age);
    Must(RestoreWhole(target, target.site, 0, backup));
    EXPECT_FALSE(target.allocators[0].core().Ready());
    EXPECT_TRUE(target.allocators[0].disk().records.contains(kOrders));
    EXPECT_TRUE(target.store.Peek(kOrders)->freeze);
    EXPECT_EQ(target.Recover().Is(ErrorCode::kRefused), age > kFinalBackupLife);
  }
}

}  // namespace
}  // namespace idlease::sim
