#include "allocator/core/async/task.h"
#include "tests/unit/world_fixture.h"

namespace idlease::sim {
namespace {

Task<int> Count(int& runs) { co_return ++runs; }

Task<int> AddOne(Task<int> task, bool& went_on) {
  const int value = co_await std::move(task);
  went_on = true;
  co_return value + 1;
}

TEST(Task, StartsOnlyWhenItIsAwaited) {
  int runs = 0;
  {
    const Task<int> dropped = Count(runs);
  }
  Task<int> task = Count(runs);
  EXPECT_EQ(runs, 0);
  TaskGroup().Start(std::move(task));
  EXPECT_EQ(runs, 1);
}

TEST(Task, AFailureEndsEveryTaskUpToTheNearestAttempt) {
  const Future<int> future;
  bool went_on = false;
  std::optional<Result<int>> outcome;
  TaskGroup group;
  group.Start(AddOne(AddOne(future.Wait(), went_on), went_on), [&](Result<int> result) { outcome = result; });
  EXPECT_FALSE(outcome);
  future.Set(Failure{ErrorCode::kUnavailable, "down"});
  future.Set(1);  // Only the first counts.
  EXPECT_TRUE(Fails(outcome.value(), ErrorCode::kUnavailable, "down"));
  EXPECT_FALSE(went_on);
}

TEST(Task, OneThatIsDestroyedIsNeverResumed) {
  const Future<int> future;
  bool went_on = false;
  TaskGroup().Start(AddOne(future.Wait(), went_on));
  future.Set(1);
  EXPECT_FALSE(went_on);
}

TEST(Task, ForEachIsBoundedAndFailsOnlyOnceTheOthersHaveEnded) {
  std::vector<Future<>> futures(2 * kStoreConcurrency);
  std::size_t started = 0;
  std::optional<Result<void>> outcome;
  TaskGroup group;
  const auto wait = [&](const Future<>& future) {
    ++started;
    return future.Wait();
  };
  group.Start(ForEach(futures, wait), [&](Result<void> result) { outcome = result; });
  EXPECT_EQ(started, kStoreConcurrency);
  futures[0].Set(Failure{ErrorCode::kUnavailable, "down"});
  EXPECT_FALSE(outcome);
  for (const Future<>& future : futures) future.Set();
  EXPECT_EQ(started, kStoreConcurrency);
  EXPECT_TRUE(Fails(outcome.value(), ErrorCode::kUnavailable, "down"));
}

// The parts of an allocator, with nothing running in them, beside a cluster's own.
class Parts : public WorldFixture {
 protected:
  void SetUp() override {
    World& world = Begin({.allocators = 2});
    Next("orders");
    world_ = &world;
    AllocatorNode& node = world.allocators[1];
    session_.emplace(world.store, node);
    context_.reset(new Context{{}, *session_, node, Random(1), Witness(node, {})});
    world.RunFor(1s);
    TaskGroup group;
    group.Start(context_->checked_store.Read(kClusterKey));
    world.RunFor(1s);
  }

  World* world_ = nullptr;
  std::optional<StoreSession> session_;
  std::unique_ptr<Context> context_;
};

TEST_F(Parts, AnUpdateRunsOnlyWhileItIsAwaited) {
  int runs = 0;
  const CheckedStore::Change change = [&](Record&) -> Result<void> {
    ++runs;
    return {};
  };
  CheckedStore& records = context_->checked_store;
  {
    const Task<RecordPtr> never_awaited = records.Update(kClusterKey, change);
  }
  TaskGroup group;
  group.Start(records.Read(kClusterKey));  // So that the next must wait its turn.
  TaskGroup().Start(records.Update(kClusterKey, change));
  world_->RunFor(1s);
  EXPECT_EQ(runs, 0);
  group.Start(records.Update(kClusterKey, change));
  world_->RunFor(1s);
  EXPECT_GT(runs, 0);
}

// An agent has shown a receipt for a record that was missing, and a peer has created that record again.
TEST_F(Parts, ARecordThatIsBehindAReceiptIsLeftUntidied) {
  const Key key = WorkerKey("events", 7);
  context_->witness.NoteClaim(key, {.revision = 5});
  context_->witness.Note(key, context_->checked_store.NewRecord(Worker()));
  ASSERT_EQ(context_->cache.Find(key), nullptr);
  const std::int64_t calls = world_->store.calls();
  LedgerPager(*context_).Tidy(key);
  EXPECT_EQ(world_->store.calls(), calls);
}

}  // namespace
}  // namespace idlease::sim
