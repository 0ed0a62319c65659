// The contract of Store, which both real stores must keep, and what is particular to each.
#include "allocator/core/store/record_format.h"
#include "allocator/shell/stores/sqlite/sqlite_file.h"
#include "allocator/shell/stores/zookeeper/client.h"
#include "common/base/text.h"
#include "tests/integration/expectations.h"
#include "tests/support/store_access.h"

namespace idlease::test {
namespace {

const Key kKey = "names/a";

RecordPtr Revision(std::int64_t revision) {
  return Share({.cluster = "c", .revision = revision, .body = NameTag()});
}

class StoreContract : public testing::TestWithParam<std::size_t> {
 protected:
  Written Write(std::int64_t revision, std::optional<Version> expected) {
    return access.Do(store.Write(kKey, Revision(revision), expected));
  }
  std::int64_t ReadRevision() { return access.Do(ReadRecord(store, kKey))->revision; }

  Deployment deployment{{.zookeepers = GetParam(), .allocators = 0, .agents = 0}};
  StoreAccess access{deployment};
  Store& store = *access.store;
};

INSTANTIATE_TEST_SUITE_P(Stores, StoreContract, testing::Values(0U, 1U),
                         [](const auto& info) { return info.param == 0 ? "Sqlite" : "ZooKeeper"; });

TEST_P(StoreContract, CreatesOnceAndReplacesOnlyTheVersionThatWasRead) {
  EXPECT_FALSE(access.Do(store.Read(kKey)));
  const Written created = Write(1, {});
  EXPECT_EQ(created.outcome, WriteOutcome::kApplied);
  EXPECT_EQ(Write(2, {}).outcome, WriteOutcome::kConflict);
  EXPECT_EQ(Write(3, created.version).outcome, WriteOutcome::kApplied);
  EXPECT_EQ(Write(4, created.version).outcome, WriteOutcome::kConflict);
  EXPECT_EQ(ReadRevision(), 3);
}

TEST_P(StoreContract, OneOfManyRivalsWins) {
  const Version version = Write(0, {}).version;
  std::vector<WriteOutcome> outcomes;
  TaskGroup rivals;
  for (int i = 0; i < 20; ++i)
    rivals.Start(store.Write(kKey, Revision(1), version),
                 [&](Result<Written> written) { outcomes.push_back(written->outcome); });
  access.loop.RunUntil([&] { return outcomes.size() == 20; });
  EXPECT_EQ(std::ranges::count(outcomes, WriteOutcome::kApplied), 1);
}

TEST_P(StoreContract, AVersionFromBeforeADeletionOrAReconnectionIsNeverConfirmed) {
  Version version = Write(1, {}).version;
  access.Do(store.Remove(kKey));
  access.Do(store.Remove(kKey));
  EXPECT_EQ(Write(2, version).outcome, WriteOutcome::kConflict);
  Version earlier = Write(3, {}).version;
  --earlier.connection;
  EXPECT_EQ(Write(4, earlier).outcome, WriteOutcome::kConflict);
  EXPECT_EQ(ReadRevision(), 3);
  // ZooKeeper applies this one, and shows only afterwards that the znode was another.
  const Result<Written> stale = RunTask(access.loop, store.Write(kKey, Revision(5), version));
  EXPECT_TRUE(deployment.zookeeper ? stale.Is(ErrorCode::kUnavailable)
                                   : stale->outcome == WriteOutcome::kConflict);
  EXPECT_EQ(ReadRevision(), deployment.zookeeper ? 5 : 3);
}

TEST_P(StoreContract, NoVersionMakesAWriteUnconditional) {
  Version version = Write(1, {}).version;
  for (const std::int64_t number : {INT32_MAX - 1, INT32_MAX, INT32_MIN, -2, -1}) {
    version.number = number;
    const Result<Written> written = RunTask(access.loop, store.Write(kKey, Revision(2), version));
    EXPECT_TRUE(!written || written->outcome == WriteOutcome::kConflict) << number;
  }
  EXPECT_EQ(ReadRevision(), 1);
}

TEST_P(StoreContract, ListsOneDirectoryAndKeepsLargeRecordsWhole) {
  const auto page = [](std::size_t entries) {
    return Share({.body = Page{std::vector<LedgerEntry>(entries, {.agent = std::string(100, 'a')})}});
  };
  access.Do(store.Write("ledger/sequences/a/0", page(4500), {}));
  EXPECT_EQ(access.Do(ReadRecord(store, "ledger/sequences/a/0"))->As<Page>().entries.size(), 4500U);
  EXPECT_TRUE(Fails(RunTask(access.loop, store.Write("ledger/sequences/a/1", page(6000), {})),
                    ErrorCode::kTooLarge, "limit"));
  EXPECT_TRUE(access.Do(store.List("names")).empty());
  Write(1, {});
  EXPECT_EQ(access.Do(store.List("names")), Words{"a"});
}

TEST(SqliteStore, NoWriteOfACommitThatFailsIsConfirmed) {
  Deployment deployment({.allocators = 0, .agents = 0});
  StoreAccess access(deployment);
  // A reader's lock lets the statements run, and stops their commit.
  SqliteFile reader = Must(SqliteFile::Open(deployment.Secret("store.db")));
  Must(reader.Run("BEGIN"));
  Must(reader.Run("SELECT * FROM entries"));
  std::vector<Result<Written>> outcomes;
  TaskGroup writers;
  for (int i = 0; i < 5; ++i)
    writers.Start(access.store->Write(fmt::format("names/{}", i), Revision(1), {}),
                  [&](Result<Written> written) { outcomes.push_back(std::move(written)); });
  access.loop.RunUntil([&] { return outcomes.size() == 5; });
  for (const Result<Written>& outcome : outcomes)
    EXPECT_TRUE(Fails(outcome, ErrorCode::kUnavailable, "locked"));
  Must(reader.Run("COMMIT"));
  access.loop.RunUntil([&] { return static_cast<bool>(access.store->CurrentConnection()); });
  EXPECT_TRUE(access.Do(access.store->List("names")).empty());
}

TEST(ZooKeeperStore, EveryZnodeIsClosedToOtherCredentials) {
  Deployment deployment({.zookeepers = 1});
  deployment.CreateSequences();
  deployment.Next("events");
  EventLoop loop;
  const Ensemble ensemble = Must(Ensemble::Parse(deployment.zookeeper->Address()));
  const std::string credentials = Must(ReadCredentials(deployment.Secret("zookeeper.auth")));
  const ZooKeeperClient owner_client(loop, {ensemble, credentials}, {});
  const ZooKeeperClient stranger_client(loop, {ensemble, "idlease:guess"}, {});
  loop.RunUntil([&] { return owner_client.CurrentSession() && stranger_client.CurrentSession(); });
  const auto owner = Must(owner_client.CurrentSession());
  const auto stranger = Must(stranger_client.CurrentSession());
  Words paths{ensemble.root};
  for (std::size_t i = 0; i < paths.size(); ++i) {
    for (const std::string& child : Must(RunTask(loop, owner->Children(paths[i]))).children)
      paths.push_back(paths[i] + '/' + child);
    EXPECT_TRUE(Fails(RunTask(loop, stranger->Get(paths[i])), ErrorCode::kForbidden, "zookeeper.auth"));
    EXPECT_TRUE(Fails(RunTask(loop, stranger->Set(paths[i], "", 0)), ErrorCode::kForbidden));
  }
  EXPECT_GE(paths.size(), 13U);
  const std::string cluster = Must(RunTask(loop, owner->Get("/idlease/cluster"))).data;
  EXPECT_FALSE(Has(cluster, Must(ReadSecretFile(deployment.Secret("admin.token")))));
}

// On one server, where only the store's own cache could make a read stale. In an ensemble `sync` is not a
// quorum operation, so any read may be.
TEST(ZooKeeperStore, AReadSeesWhateverAnotherClientHasDoneByThen) {
  Deployment deployment({.zookeepers = 1, .allocators = 0, .agents = 0});
  StoreAccess writer(deployment);
  StoreAccess reader(deployment);
  const Key key = WorkerKey("events", 0);
  const auto write = [&](std::int64_t revision) {
    writer.Do(Overwrite(*writer.store, key, Share({.revision = revision, .body = Worker()})));
  };
  const auto read = [&] { return reader.Do(ReadRecord(*reader.store, key)); };
  for (std::int64_t revision = 0; revision < 200; ++revision) {
    write(revision);
    const RecordPtr first = read();
    EXPECT_EQ(first->revision, revision);
    EXPECT_EQ(read(), first);  // The very same object, so ZooKeeper did not send it again.
    if (revision % 10 != 5) continue;
    writer.Do(writer.store->Remove(key));
    EXPECT_FALSE(read());
  }
}

// A store of its own, beside a deployment's.
std::unique_ptr<Store> Connect(EventLoop& loop, const std::string& ensemble, const std::string& credentials) {
  auto store = OpenZooKeeperStore(loop, {Must(Ensemble::Parse(ensemble)), credentials});
  loop.RunUntil([&] { return static_cast<bool>(store->CurrentConnection()); });
  return store;
}

TEST(ZooKeeperStore, AWriteWhoseReplyIsLostIsUnknownThoughApplied) {
  Deployment deployment({.zookeepers = 1, .allocators = 0, .agents = 0});
  Proxy link(deployment.zookeeper->port(0));
  EventLoop loop;
  const auto store = Connect(loop, fmt::format("127.0.0.1:{}", link.port()),
                             Must(ReadCredentials(deployment.Secret("zookeeper.auth"))));
  const Version version = Must(RunTask(loop, store->Write(kKey, Revision(1), {}))).version;
  link.Set(Proxy::Mode::kLosesReplies);
  EXPECT_TRUE(Fails(RunTask(loop, store->Write(kKey, Revision(2), version)), ErrorCode::kUnavailable));
  link.Set(Proxy::Mode::kOpen);
  loop.RunUntil([&] { return static_cast<bool>(store->CurrentConnection()); });
  EXPECT_EQ(Must(RunTask(loop, ReadRecord(*store, kKey)))->revision, 2);
}

TEST(ZooKeeperStore, LeavesWhatIsAboveItsRootOpenToOthers) {
  Deployment deployment({.zookeepers = 1, .allocators = 0, .agents = 0});
  const std::string server = deployment.zookeeper->Address();
  EventLoop loop;
  const auto write = [&](const std::string& root, const std::string& credentials, const Key& key) {
    return RunTask(loop, Connect(loop, server + root, credentials)->Write(key, Revision(1), {}));
  };
  EXPECT_TRUE(write("/apps/team/ids", "ids:a", kKey));
  EXPECT_TRUE(write("/apps/team/other", "other:b", kKey));
  EXPECT_TRUE(write("/apps/other", "other:b", kKey));
  EXPECT_TRUE(Fails(write("/apps/team/ids", "other:b", kClusterKey), ErrorCode::kForbidden));
}

TEST(ZooKeeperStore, ReconnectsWithMoreWatchesThanOneMessageHolds) {
  Deployment deployment({.zookeepers = 1, .allocators = 0, .agents = 0});
  Proxy link(deployment.zookeeper->port(0));
  EventLoop loop;
  // Each path takes 1 KiB, and each round watches 1.2 MiB of new ones.
  const std::string root = Join(Words(16, std::string(63, 'r')), "/");
  const auto store = Connect(loop, fmt::format("127.0.0.1:{}/{}", link.port(), root), "a:b");
  const auto read = [&](const Key& key) { return RunTask(loop, ReadRecord(*store, key)); };
  for (const char* name : {"a", "b", "c"}) {
    for (int slot = 0; slot < 1200; ++slot) {
      const Key key = WorkerKey(name, slot);
      Must(RunTask(loop, store->Write(key, Share({.body = Worker()}), {})));
      Must(read(key));
    }
    const Key last = WorkerKey(name, 1199);
    EXPECT_EQ(Must(read(last)), Must(read(last)));  // The very same object, so it is watched.

    const StoreConnection before = Must(store->CurrentConnection());
    // Briefly, so that the connection is dropped before any call times out.
    const auto run_briefly = [&] { loop.RunUntil([] { return false; }, 50ms); };
    ASSERT_TRUE(Eventually([&] {
      TaskGroup lost;
      link.Set(Proxy::Mode::kCut);
      lost.Start(store->Read(last));
      run_briefly();
      link.Set(Proxy::Mode::kOpen);
      return !read(last);
    }));
    ASSERT_TRUE(Eventually(
        [&] {
          run_briefly();
          return static_cast<bool>(read(last));
        },
        20s));
    EXPECT_NE(Must(store->CurrentConnection()), before);
  }
}

}  // namespace
}  // namespace idlease::test
