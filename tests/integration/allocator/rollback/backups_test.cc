// `idlease backup` and `restore` at size, and when they fail. recovery_test.cc has their ordinary use.
#include <numeric>

#include "allocator/core/store/record_format.h"
#include "common/api/backup.h"
#include "common/io/host.h"
#include "tests/integration/operator.h"
#include "tests/support/store_access.h"

namespace idlease::test {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kPageSize = 64;

// Gives "orders" a history of so many pages, of one ID a lease and 30 kB a page. Leasing would take minutes.
void WriteHistory(Deployment& deployment, std::int64_t pages) {
  deployment.Do({"sequence", "create", "orders", "--block-size", "1"});
  deployment.allocators[0].process.Stop();
  StoreAccess access(deployment);
  const Key key = KeyOf<Sequence>("orders");
  Record orders = *access.Do(ReadRecord(*access.store, key));
  const std::string label(kMaxLabelBytes, 'a');
  std::vector<std::int64_t> numbers(static_cast<std::size_t>(pages));
  std::iota(numbers.begin(), numbers.end(), 0);
  const WallTime now = ReadWallClock();
  access.Do(ForEach(numbers, [&](std::int64_t number) {
    Page page;
    for (std::int64_t id = number * kPageSize + 1; std::ssize(page.entries) < kPageSize; ++id)
      page.entries.push_back({label, label, label, now, id, id});
    return Overwrite(*access.store, PageKey(key, number), Share({.cluster = orders.cluster, .body = page}));
  }));
  ++orders.revision;
  orders.RaiseBound(pages * kPageSize);
  orders.ledger().next_page = pages;
  access.Do(Overwrite(*access.store, key, Share(orders)));
  deployment.allocators[0].process.Start();
  deployment.AwaitReady();
}

// The command, killed just before its `step`-th request, write to a file or change to a directory.
Output TryAndKill(const Deployment& deployment, const Words& words, int step) {
  return Execute(Words{"env", "LD_PRELOAD=" + BuildPath("tests/libdie_at_output.so").string(),
                       "ASAN_OPTIONS=verify_asan_link_order=0", fmt::format("DIE_AT_STEP={}", step)} +
                 deployment.Cli(words));
}

// The command, with a disk of `size` at `directory`. It prints what is on the disk afterwards.
Output TryWithDisk(const Deployment& deployment, const Words& words, const Path& directory,
                   std::uintmax_t size) {
  fs::create_directories(directory);
  const std::string script = fmt::format(
      R"(mount -t tmpfs -o size={} disk "$0" || exit 99; "$@" >&2; status=$?; ls -A "$0"; exit $status)",
      size);
  return Execute(Words{"unshare", "--map-root-user", "--mount", "sh", "-c", script, directory} +
                 deployment.Cli(words));
}

bool IsSealed(const Deployment& deployment) {
  StoreAccess access(deployment);
  return access.Do(ReadRecord(*access.store, kClusterKey))->IsSealed();
}

std::string FirstUnleased(const Deployment& deployment) {
  return At(deployment.Do({"sequence", "show", "orders", "--json"}), "/next");
}

TEST(Backup, OneLargerThanTheMemoryOfEitherProgramIsTakenAndRestored) {
  constexpr std::int64_t kPages = 2'500;
  constexpr std::int64_t kMostGrowth = 40 * kMiB;
  Deployment source({.agents = 0});
  Deployment target({.agents = 0});
  WriteHistory(source, kPages);
  const auto peak_of = [&](const Deployment& deployment, const Words& words) {
    Process command(deployment.Cli(words), source.home / "command.log");
    // A sanitizer would otherwise keep what was freed.
    command.command = Words{"env", "ASAN_OPTIONS=quarantine_size_mb=1"} + command.command;
    command.Start();
    EXPECT_EQ(command.Wait(), 0) << command.Log();
    return command.PeakResidentBytes();
  };
  const std::int64_t least = peak_of(source, {"sequence", "list"});
  const auto expect_little_growth = [&](Deployment& deployment, const Words& words) {
    Process& allocator = deployment.allocators[0].process;
    allocator.Stop();
    allocator.command = Words{"env", "ASAN_OPTIONS=quarantine_size_mb=1"} + allocator.command;
    allocator.Start();
    deployment.AwaitReady();
    const std::int64_t idle = allocator.ResidentBytes();
    EXPECT_LT(peak_of(deployment, words) - least, kMostGrowth);
    EXPECT_LT(allocator.PeakResidentBytes() - idle, kMostGrowth);
  };
  const Path file = source.home / "backup";
  expect_little_growth(source, {"backup", file, "--final", "--yes"});
  EXPECT_GT(fs::file_size(file), 70 * kMiB);
  expect_little_growth(target, {"restore", file, "--yes"});
  target.Do({"recover", "--yes"});
  EXPECT_EQ(FirstUnleased(target), fmt::format("\"{}\"", kPages * kPageSize + 1));
  StoreAccess access(target);
  EXPECT_EQ(std::ssize(access.Do(access.store->List("ledger/sequences/orders"))), kPages);
  for (const std::string& id : Words{"1", "77777", std::to_string(kPages * kPageSize)})
    EXPECT_EQ(target.Do({"whois", "orders", id}), source.Do({"whois", "orders", id}));
}

TEST(Backup, AFullDiskStopsAFinalOneBeforeItSeals) {
  Deployment source;
  WriteHistory(source, 50);
  source.Do({"backup", source.home / "backup"});
  const std::uintmax_t size = fs::file_size(source.home / "backup");
  const Path disk = source.home / "disk";
  const Words final{"backup", disk / "backup", "--final", "--yes"};
  for (const std::uintmax_t room : {size / 2, size + 16 * kKiB}) {
    const Output output = TryWithDisk(source, final, disk, room);
    EXPECT_TRUE(Exits(output, 1, "No space left"));
    EXPECT_TRUE(Has(output.err, "changed nothing"));
    EXPECT_EQ(output.out, "");
    EXPECT_FALSE(IsSealed(source));
  }
  EXPECT_GT(source.Next("orders"), 50 * kPageSize);
  EXPECT_EQ(TryWithDisk(source, final, disk, 2 * size).out, "backup\n");
  EXPECT_TRUE(IsSealed(source));
}

TEST(Backup, AFinalOneThatIsKilledAtAnyStepIsFinishedByRunningItAgain) {
  int serving = 0;
  int sealed = 0;
  // A cluster that still serves is used for the next step too.
  std::optional<Deployment> source;
  for (int step = 1;; ++step) {
    SCOPED_TRACE(step);
    if (!source) {
      source.emplace().CreateSequences();
      for (const char* name : {"orders", "events"}) source->Next(name);
      fs::create_directory(source->home / "out");
    }
    const Path file = source->home / "out/backup";
    const Words final{"backup", file, "--final", "--yes"};
    const Output output = TryAndKill(*source, final, step);
    if (output.status == 0) break;
    ASSERT_EQ(output.status, 128 + SIGKILL) << output.err;
    if (!IsSealed(*source)) {
      ++serving;
      EXPECT_TRUE(fs::is_empty(file.parent_path()));
      EXPECT_TRUE(source->IsReady(0));
      continue;
    }
    ++sealed;
    for (const Path& left : fs::directory_iterator(file.parent_path())) {
      const std::string bytes = Contents(left);
      for (const auto& [key, record] : Must(DecodeLines(bytes.substr(bytes.find("}\n") + 2))))
        EXPECT_TRUE(!HasBound(key) || record->IsSealed()) << key;
    }
    source->Do(final);
    const Deployment target({.agents = 0});
    target.Do({"restore", file, "--yes"});
    EXPECT_EQ(FirstUnleased(target), FirstUnleased(*source));
    source.reset();
  }
  EXPECT_GT(serving, 5);
  EXPECT_GT(sealed, 5);
}

TEST(Backup, ARestoreThatIsKilledAtAnyStepLeasesNothingUntilItIsRunAgain) {
  Deployment source({.agents = 0});
  WriteHistory(source, 80);
  const Path file = source.home / "backup";
  source.Do({"backup", file});
  Deployment target({.zookeepers = 1, .allocators = 2});
  const Words restore{"restore", file, "--as-copy", "--yes"};
  int cut_short = 0;
  for (int step = 1; TryAndKill(target, restore, step).status != 0; ++step) {
    SCOPED_TRACE(step);
    ASSERT_LT(step, 100);
    StoreAccess access(target);
    const std::optional<RestoreRun> run =
        access.Do(ReadRecord(*access.store, kClusterKey))->As<Cluster>().restore;
    if (!run) {
      EXPECT_TRUE(access.Do(access.store->List("sequences")).empty());
    } else if (!run->ended) {
      ++cut_short;
      EXPECT_TRUE(Exits(target.Try({"recover", "--yes", "--margin", "1"}), 1, "run `idlease restore` again"));
      EXPECT_TRUE(Exits(target.Try({"backup", file}), 1, "only a part"));
    }
  }
  EXPECT_GT(cut_short, 2);
  target.Do({"recover", "--yes"});
  EXPECT_EQ(target.Next("orders"), 80 * kPageSize + 1);
  EXPECT_EQ(target.Do({"whois", "orders", "5000"}), source.Do({"whois", "orders", "5000"}));
}

TEST(Backup, AFaultInTheLastPartIsRefusedBeforeAnythingChanges) {
  Deployment source({.agents = 0});
  WriteHistory(source, 80);
  const Path file = source.home / "backup";
  source.Do({"backup", file});
  const std::string sound = Contents(file);
  const std::string contents = sound.substr(sound.find('\n') + 1);
  const std::vector<std::pair<std::string, std::string>> faults{
      {sound.substr(0, sound.rfind('\n', sound.size() - 2) + 1), "checksum is wrong"},
      {sound + std::string(2 * kBackupPartBytes, 'x') + '\n', "too long"},
      {AddEnvelope("backup", 1, contents + "{}\n"), "cannot read the backup"},
      {AddEnvelope("backup", kNewestFormat + 1, contents), "upgrade idlease"}};
  for (const auto& [bytes, cause] : faults) {
    WriteFile(file, bytes);
    EXPECT_TRUE(Exits(source.Try({"restore", file, "--yes"}), 1, cause));
    EXPECT_TRUE(source.IsReady(0));
  }
}

TEST(Backup, ARestoreReadsAPipe) {
  Deployment source({.agents = 0});
  WriteHistory(source, 80);
  source.Do({"backup", source.home / "backup"});
  const Deployment target({.agents = 0});
  const auto restore_from = [&](const Path& file) {
    return Execute(Words{"sh", "-c", R"(cat "$0" | "$@")", file} +
                   target.Cli({"restore", "/dev/stdin", "--as-copy", "--yes"}));
  };
  EXPECT_TRUE(Exits(restore_from("/dev/zero"), 1, "not an idlease backup"));
  EXPECT_TRUE(Exits(restore_from(source.home / "backup"), 0));
  EXPECT_EQ(FirstUnleased(target), FirstUnleased(source));
}

TEST(Backup, NoDamageStrandsASealedCluster) {
  Deployment source({.agents = 0});
  WriteHistory(source, 3);
  const std::string next = FirstUnleased(source);
  const Key key = KeyOf<Sequence>("orders");
  const auto damage = [&](const Key& victim) {
    StoreAccess access(source);
    access.Do(Overwrite(*access.store, victim, Share({.body = Page()})));
  };
  const Path file = source.home / "backup";
  const Words final{"backup", file, "--final", "--yes"};
  damage(PageKey(key, 1));
  EXPECT_TRUE(Exits(source.Try(final), 0, "Left out 1 damaged record"));
  damage(key);
  EXPECT_TRUE(Exits(source.Try(final), 1, "only an ordinary backup"));
  const Deployment target({.agents = 0});
  EXPECT_TRUE(Exits(target.Try({"restore", file, "--yes"}), 1, "--replace"));
  target.Do({"restore", file, "--replace", "--yes"});
  EXPECT_TRUE(Exits(target.Try({"recover", "--yes"}), 1, "--margin"));
  EXPECT_EQ(FirstUnleased(target), next);
}

TEST(Backup, AFinalOneIsNotReplacedByARoutineOneNorReadWithOtherLineEndings) {
  const Deployment source({.agents = 0});
  const Path file = source.home / "backup";
  source.Do({"backup", file, "--final", "--yes"});
  const std::string final = Contents(file);
  EXPECT_TRUE(Exits(source.Try({"backup", file}), 1, "is a final backup"));
  EXPECT_EQ(Contents(file), final);
  EXPECT_TRUE(Has(source.Try({"status"}).out, "--final` writes it again"));
  WriteFile(file, MustExecute({"sed", "s/$/\\r/", file}));
  EXPECT_TRUE(Exits(source.Try({"restore", file, "--yes"}), 1, "CRLF"));
}

TEST(Backup, TheCommandOfTheFirstReleaseIsToldToUpgrade) {
  const Deployment deployment({.agents = 0});
  const Words options{"-d", "{}", "-H",
                      "Authorization: Bearer " + Must(ReadSecretFile(deployment.Secret("admin.token")))};
  for (const char* path : {"/v1/backup", "/v1/restore"})
    EXPECT_TRUE(Refuses(Curl(deployment.Url(0) + path, options), 400, "upgrade the command"));
}

}  // namespace
}  // namespace idlease::test
