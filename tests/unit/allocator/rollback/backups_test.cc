// Backups and restores, a request at a time. tests/integration/allocator/rollback/backups_test.cc runs the
// real command.
#include "allocator/core/store/record_format.h"
#include "tests/simulation/backup.h"
#include "tests/unit/world_fixture.h"

namespace idlease::sim {
namespace {

const Key kOrders = KeyOf<Sequence>("orders");
const Margins kMargins{.margin = 0, .hold_workers = 0s};

class BackupParts : public WorldFixture {
 protected:
  // With pages in its ledger, and a worker ID in use.
  World& BeginWithHistory(std::size_t allocators = 1) {
    WorldSetup setup{.allocators = allocators};
    setup.config.block_ledger = {2, 100};
    World& world = Begin(setup);
    Lease(world, 5);
    return world;
  }

  void Lease(World& world, int blocks) {
    for (int i = 0; i < blocks; ++i) {
      Restart(world.agents[0]);
      Next("orders");
    }
    Next("events");
    world.RunFor(1s);
  }

  static Backup Take(World& world, bool seal = false) {
    return Must(world.Ask(0, [seal](Allocator& core) { return CopyStore(core, seal); }));
  }

  static RecordMap RecordsOf(const Backup& backup) { return Must(DecodeLines(Join(backup.parts, ""))); }

  static Result<RestoreReply> Step(World& world, const Backup& backup, RestoreStep step,
                                   const std::string& id) {
    return Send(world, world.site, 0, backup.Request(step, id, RestoreMode::kReplace));
  }

  static Result<RestoredPart> Load(World& world, const std::string& lines, const std::string& id) {
    return Send(world, world.site, 0, RestorePart{.id = id, .lines = lines});
  }
};

TEST_F(BackupParts, NoLeaseFallsBetweenThemWhileLeasingGoesOn) {
  World& world = BeginWithHistory(2);
  const FirstBackupPart first =
      Must(world.Ask(0, [](Allocator& core) { return core.backups().Begin({}, "a"); }));
  BackupProgress progress(first.source);
  progress.Note(first);
  RecordMap records;
  std::size_t requests = 0;
  while (const std::optional<ContinueBackup> request = progress.NextRequest(1)) {
    Lease(world, 3);
    const BackupPart part =
        Must(world.Ask(requests++ % 2, [&](Allocator& core) { return core.backups().Continue(*request); }));
    records.merge(Must(DecodeLines(part.lines)));
    progress.Note(part);
  }
  const Sequence& orders = records.at(kOrders)->As<Sequence>();
  ASSERT_GT(orders.ledger.next_page, 2);
  std::int64_t next = 1;
  const auto follow = [&](const std::vector<LedgerEntry>& entries) {
    for (const LedgerEntry& entry : entries) EXPECT_EQ(entry.first, std::exchange(next, entry.last + 1));
  };
  for (std::int64_t page = 0; page < orders.ledger.next_page; ++page)
    follow(records.at(PageKey(kOrders, page))->As<Page>().entries);
  follow(orders.ledger.recent);
  EXPECT_EQ(next, orders.leased_through + 1);
  for (const Key& key : ListedWorkerKeys(records)) EXPECT_TRUE(records.contains(key)) << key;
}

TEST_F(BackupParts, TheyMustAllComeFromOneEpoch) {
  World& world = BeginWithHistory();
  const FirstBackupPart first =
      Must(world.Ask(0, [](Allocator& core) { return core.backups().Begin({}, "a"); }));
  const auto ask_for = [&](const KeyRun& run) {
    const ContinueBackup request{.source = first.source, .todo = {run}};
    return world.Ask(0, [request](Allocator& core) { return core.backups().Continue(request); });
  };
  for (const KeyRun& run : {KeyRun{"../x"}, KeyRun{"cluster"}, KeyRun{"ledger", 2, 1}, KeyRun{"ledger", 2}})
    EXPECT_TRUE(Fails(ask_for(run), ErrorCode::kInvalid, "names no records"));
  EXPECT_EQ(Must(ask_for({"ledger", 0, kInt64Max})).todo.at(0).first, kMaxRecordsPerPart);
  world.store.Restore({});
  world.RunFor(5s);
  Must(world.Recover());
  EXPECT_TRUE(Fails(ask_for({kOrders}), ErrorCode::kUnavailable, "during the backup"));
}

TEST_F(BackupParts, ARestoreThatStopsAfterAnyOfThemCannotBeRecoveredUntilItIsRunAgain) {
  World& source = BeginWithHistory();
  const Backup backup = Take(source, true);
  ASSERT_GT(backup.parts.size(), 2U);
  for (std::size_t sent = 0; sent <= backup.parts.size(); ++sent) {
    World target(2);
    Must(Step(target, backup, RestoreStep::kBegin, "first"));
    for (std::size_t i = 0; i < sent; ++i) Must(Load(target, backup.parts[i], "first"));
    Restart(target.allocators[0]);
    target.RunFor(10s);
    EXPECT_FALSE(target.allocators[0].core().Ready());
    EXPECT_TRUE(Fails(target.Recover(kMargins), ErrorCode::kRefused, "restore has begun"));
    EXPECT_TRUE(Fails(target.Ask(0, [](Allocator& core) { return CopyStore(core, false); }),
                      ErrorCode::kRefused, "restore has begun"));
    target.store.Restore({});
    target.RunFor(5s);
    EXPECT_TRUE(Fails(target.Recover(kMargins), ErrorCode::kRefused, "restore has begun"));
    Must(RestoreWhole(target, target.site, 0, backup));
    Must(target.Recover());
    for (const auto& [key, record] : RecordsOf(backup))
      EXPECT_EQ(target.store.Peek(key)->progress().bound, record->progress().bound) << key;
  }
}

TEST_F(BackupParts, OfTwoRestoresAtOnceOnlyTheLaterCanEnd) {
  const Backup backup = Take(BeginWithHistory());
  World target(2);
  Must(Step(target, backup, RestoreStep::kBegin, "first"));
  Must(Load(target, backup.parts[0], "first"));
  Must(Step(target, backup, RestoreStep::kBegin, "second"));
  EXPECT_TRUE(Fails(Load(target, backup.parts[1], "first"), ErrorCode::kRefused, "another restore"));
  EXPECT_TRUE(
      Fails(Step(target, backup, RestoreStep::kEnd, "first"), ErrorCode::kRefused, "another restore"));
  EXPECT_TRUE(Fails(target.Recover(kMargins), ErrorCode::kRefused, "restore has begun"));
  for (const std::string& lines : backup.parts) Must(Load(target, lines, "second"));
  for (int times = 0; times < 2; ++times) Must(Step(target, backup, RestoreStep::kEnd, "second"));
  EXPECT_TRUE(Fails(Load(target, backup.parts[0], "second"), ErrorCode::kRefused));
  EXPECT_TRUE(Must(target.Recover(kMargins)).applied);
}

TEST_F(BackupParts, ThoseOfTwoClustersNeverMix) {
  const Backup backup = Take(BeginWithHistory());
  World other(3);
  World target(2);
  Must(Step(target, backup, RestoreStep::kBegin, "first"));
  EXPECT_TRUE(Fails(Step(target, Take(other), RestoreStep::kBegin, "second"), ErrorCode::kRefused,
                    "is being restored here"));
}

TEST_F(BackupParts, ARestoreThatBeginsDuringARecoveryKeepsTheStoreFrozen) {
  World& world = BeginWithHistory();
  const Backup backup = Take(world);
  Must(RestoreWhole(world, world.site, 0, backup));
  const std::int64_t epoch = world.store.Peek(kOrders)->epoch;
  const Recover request{.time = TrueTime(), .apply = true};
  std::optional<Result<RecoveryPlan>> plan;
  world.allocators[0].Call([&](Allocator& core) { return core.recovery().Run(request, {}, "admin"); },
                           [&](const Result<RecoveryPlan>& outcome) { plan = outcome; });
  ASSERT_TRUE(world.RunUntil([&] { return world.store.Peek(kOrders)->epoch > epoch; }, 1min));
  Record cluster = *world.store.Peek(kClusterKey);
  cluster.As<Cluster>().restore = RestoreRun{"second"};
  world.store.Put(kClusterKey, Share(cluster));
  ASSERT_TRUE(world.RunUntil([&] { return plan.has_value(); }, 1min));
  EXPECT_TRUE(Fails(*plan, ErrorCode::kUnavailable, "changed during the recovery"));
  EXPECT_TRUE(world.store.Peek(kClusterKey)->freeze);
}

TEST_F(BackupParts, AFinalBackupStopsAnAllocatorThatHasNotHeardOfTheSeal) {
  World& world = BeginWithHistory(2);
  const Backup backup = Take(world, true);
  EXPECT_TRUE(backup.header.final);
  Restart(world.agents[0]);
  EXPECT_FALSE(world.Draw(0, "orders"));
  for (const auto& [key, record] : RecordsOf(backup)) {
    EXPECT_EQ(world.store.Peek(key)->IsSealed(), HasBound(key)) << key;
    EXPECT_EQ(world.store.Peek(key)->progress().bound, record->progress().bound) << key;
  }
}

TEST_F(BackupParts, ASealedClusterThatLosesARecordStillGivesABackupButNoFinalOne) {
  World& world = BeginWithHistory();
  const std::int64_t counter = RecordsOf(Take(world, true)).at(kOrders)->progress().bound;
  world.store.Put(kOrders, nullptr);
  const Backup backup = Take(world, true);
  EXPECT_FALSE(backup.header.final);
  EXPECT_EQ(RecordsOf(backup).at(kOrders)->progress().bound, counter);
}

}  // namespace
}  // namespace idlease::sim
