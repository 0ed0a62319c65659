// libidlease, with threads that share a cursor.
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/stat.h>
#include <ucontext.h>

#include <barrier>
#include <fstream>
#include <future>
#include <latch>

#include "tests/integration/client/library_fixture.h"

namespace idlease::test {
namespace {

// What several threads took.
class Tally {
 public:
  // Calls `next` so many times, on the calling thread, and expects its IDs to rise.
  template <typename Next>
  void Take(std::int64_t count, Next next) {
    IdSet own;
    std::int64_t falls = 0;
    for (std::int64_t last = -1; own.size() < count;) {
      const std::int64_t id = next();
      falls += id <= std::exchange(last, id) ? 1 : 0;
      own.Add(id);
    }
    EXPECT_EQ(falls, 0);
    const std::scoped_lock lock(mutex_);
    ids_.Add(own);
  }
  void Take(std::int64_t count, Cursor& cursor) {
    Take(count, [&] { return cursor.Next(); });
  }

  void ExpectUnique(std::int64_t count) {
    EXPECT_EQ(ids_.size(), count);
    EXPECT_EQ(ids_.CountDuplicates(), 0);
  }

 private:
  std::mutex mutex_;
  IdSet ids_;
};

// Starts the work on all of them at once, and waits for it.
void OnThreads(std::ptrdiff_t count, const std::function<void()>& work) {
  std::latch started(count);
  std::vector<std::jthread> threads;
  while (std::ssize(threads) < count) {
    threads.emplace_back([&] {
      started.arrive_and_wait();
      work();
    });
  }
}

std::int64_t NextInC(idlease_cursor* cursor, decltype(&idlease_next) next = idlease_next) {
  std::int64_t id = 0;
  EXPECT_EQ(next(cursor, &id), IDLEASE_OK);
  return id;
}

std::ptrdiff_t CountDescriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

class LibraryThreads : public Library {
 protected:
  Cursor orders = Open("orders");
  Tally tally;
};

TEST_F(LibraryThreads, ShareACursor) {
  OnThreads(2, [&] { tally.Take(20'000'000, orders); });
  tally.ExpectUnique(40'000'000);
}

TEST_F(LibraryThreads, ShareACursorOfTheCInterface) {
  idlease_cursor* cursor = idlease_open("orders", directory.c_str(), 30'000);
  OnThreads(4, [&] { tally.Take(200'000, [&] { return NextInC(cursor); }); });
  idlease_close(cursor);
  tally.ExpectUnique(800'000);
}

TEST_F(LibraryThreads, MayStillHaveACursorEach) {
  OnThreads(4, [&] {
    thread_local Cursor own = Open("orders");
    tally.Take(200'000, own);
  });
  tally.ExpectUnique(800'000);
}

TEST_F(LibraryThreads, MayMixEveryKindOfCall) {
  deployment.Do({"sequence", "create", "stepped", "--step", "7"});
  for (const char* name : {"orders", "stepped", "events"}) {
    SCOPED_TRACE(name);
    Cursor cursor = Open(name);
    Tally mixed;
    OnThreads(4, [&] {
      std::array<std::int64_t, 100> batch{};
      mixed.Take(20'000, [&, calls = std::size_t{0}]() mutable {
        const std::size_t place = calls++ % 1'000;
        if (place == 0) cursor.Fill(batch.data(), batch.size());
        if (place < batch.size()) return batch.at(place);
        return place % 400 < 3 ? ToInteger(cursor.NextText()).value() : cursor.Next();
      });
    });
    mixed.ExpectUnique(80'000);
  }
}

TEST_F(LibraryThreads, ShortLivedOnesLeaveNoMemoryAndWasteFewIds) {
  const auto churn = [&] {
    for (int i = 0; i < 500; ++i) OnThreads(4, [&] { orders.Next(); });
    return mallinfo2().uordblks;
  };
  const std::size_t allocated = churn();
  EXPECT_LT(churn(), allocated + 16'000);
  const std::int64_t next = deployment.Next("orders");
  EXPECT_GT(next, 4'000);
  EXPECT_LT(next, 6'800);
}

TEST_F(LibraryThreads, ACursorMayBeHandedOnAndDestroyedElsewhere) {
  tally.Take(20'000, orders);
  Cursor returned = std::async(std::launch::async, [&, cursor = std::move(orders)]() mutable {
                      tally.Take(20'000, cursor);
                      return std::move(cursor);
                    }).get();
  tally.Take(20'000, returned);
  std::jthread([&, cursor = std::move(returned)]() mutable { tally.Take(20'000, cursor); }).join();
  tally.ExpectUnique(80'000);
}

TEST_F(LibraryThreads, AFloorReachesEveryOne) {
  std::barrier floor_is_set(
      4, [&]() noexcept { deployment.Do({"sequence", "set", "orders", "--floor", "50000000", "--yes"}); });
  OnThreads(4, [&] {
    tally.Take(20'000, orders);
    floor_is_set.arrive_and_wait();
    EXPECT_GE(orders.Next(), 50'000'000);
  });
  tally.ExpectUnique(80'000);
}

TEST_F(LibraryThreads, GoOnThroughRestartsOfTheAgent) {
  std::atomic<std::int64_t> rounds = 0;
  std::jthread callers([&](const std::stop_token& stop) {
    OnThreads(3, [&] {
      for (; !stop.stop_requested(); ++rounds) tally.Take(10'000, orders);
    });
  });
  for (int i = 0; i < 3; ++i) {
    agent.Restart();
    EXPECT_TRUE(Eventually([&, before = rounds.load()] { return rounds > before + 10; }));
  }
  callers = {};
  tally.ExpectUnique(rounds * 10'000);
}

TEST_F(LibraryThreads, ANewRecallFileDoesNotReviveAnIdleThreadsIds) {
  const Path recall_file = Path(directory) / "agent.recall";
  tally.Take(20'000, orders);
  const std::string old_word = Contents(recall_file);
  EXPECT_EQ(agent.Stop(), 0);
  std::filesystem::remove(recall_file);
  agent.Start();
  const std::int64_t first_of_successor = deployment.Next("orders");
  OnThreads(1, [&] { orders.Next(); });
  std::fstream(recall_file) << old_word;
  EXPECT_GT(orders.Next(), first_of_successor);
}

TEST_F(LibraryThreads, OneThatIsStuckInACallHoldsUpNeitherATimeoutNorAForkedChild) {
  // The first caller blocks in opening this pipe, with the connection in its hands.
  const TemporaryDirectory trap;
  std::filesystem::create_symlink(deployment.Socket(), trap / "agent.sock");
  ASSERT_EQ(mkfifo((trap / "agent.recall").c_str(), 0600), 0);
  Cursor cursor("orders", {trap.path(), 2s});
  std::atomic<int> timeouts = 0;
  const std::jthread callers([&] {
    OnThreads(3, [&] {
      timeouts += Throws([&] { cursor.Next(); }, IDLEASE_UNREACHABLE, "another thread") ? 1 : 0;
    });
  });
  EXPECT_TRUE(Eventually([&] { return timeouts == 2; }));

  std::filesystem::rename(trap / "agent.recall", trap / "pipe");
  std::filesystem::create_symlink(Path(directory) / "agent.recall", trap / "agent.recall");
  EXPECT_EXIT(_exit(static_cast<int>(cursor.Next())), testing::ExitedWithCode(1), "");
  close(open((trap / "pipe").c_str(), O_WRONLY | O_CLOEXEC));
}

TEST_F(LibraryThreads, AModuleServesThemAndMayBeUnloadedWhileTheyLive) {
  void* module = dlopen(BuildPath("tests/libclient_module.so").c_str(), RTLD_NOW);
  ASSERT_NE(module, nullptr);
  const auto open = reinterpret_cast<decltype(&idlease_open)>(dlsym(module, "idlease_open"));
  const auto next = reinterpret_cast<decltype(&idlease_next)>(dlsym(module, "idlease_next"));
  ASSERT_NE(next, &idlease_next);
  idlease_cursor* cursor = open("orders", directory.c_str(), 30'000);
  std::barrier unloaded(4, [&]() noexcept {
    idlease_close(cursor);
    dlclose(module);
  });
  OnThreads(4, [&] {
    tally.Take(200'000, [&] { return NextInC(cursor, next); });
    tally.Take(200'000, [&] { return NextInC(cursor); });  // Through this program's copy of the library.
    unloaded.arrive_and_wait();
  });
  tally.ExpectUnique(1'600'000);
  EXPECT_EXIT(_exit(0), testing::ExitedWithCode(0), "") << "the module left its fork handler behind";
}

// More than a cursor has lanes. ThreadSanitizer would need 5 GB for them, so this is not among
// LibraryThreads.
TEST_F(Library, ThousandsOfThreadsNeedOneConnectionAndWasteFewIds) {
  constexpr std::ptrdiff_t kThreads = 5'000;
  Cursor orders = Open("orders");
  Tally tally;
  const std::ptrdiff_t descriptors = CountDescriptors();
  OnThreads(kThreads, [&] { tally.Take(200, orders); });
  tally.ExpectUnique(kThreads * 200);
  EXPECT_EQ(CountDescriptors(), descriptors + 1);
  EXPECT_LT(deployment.Next("orders"), kThreads * 200 * 17 / 10);
}

// ThreadSanitizer cannot follow a fibre, so this is not among LibraryThreads.
TEST_F(Library, AFibreMayResumeOnAnotherThread) {
  constexpr std::int64_t kEach = 20'000'000;
  static Cursor* cursor;
  static IdSet ids;
  static ucontext_t fibre;
  static ucontext_t scheduler;
  Cursor orders = Open("orders");
  cursor = &orders;
  std::vector<char> stack(1 << 20);
  getcontext(&fibre);
  fibre.uc_stack = {.ss_sp = stack.data(), .ss_size = stack.size()};
  makecontext(
      &fibre,
      [] {
        for (;;) {  // The compiler works out all that it can about the thread before this loop.
          ids.Add(cursor->Next());
          if (ids.size() % kEach == 0) swapcontext(&fibre, &scheduler);
        }
      },
      0);

  swapcontext(&scheduler, &fibre);
  std::jthread other([] { swapcontext(&scheduler, &fibre); });
  IdSet all;
  while (all.size() < kEach) all.Add(orders.Next());
  other.join();
  all.Add(std::exchange(ids, {}));
  EXPECT_EQ(all.size(), 3 * kEach);
  EXPECT_EQ(all.CountDuplicates(), 0);
}

}  // namespace
}  // namespace idlease::test
