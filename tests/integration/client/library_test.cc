// libidlease, in this process and in programs built against it.
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <set>

#include "common/io/host.h"
#include "tests/integration/client/library_fixture.h"
#include "tests/support/snippets.h"

namespace idlease::test {
namespace {

TEST_F(Library, IdsRiseThroughEveryKindOfCall) {
  deployment.Do({"sequence", "create", "stepped", "--step", "7", "--offset", "3", "--block-size", "5000"});
  for (const std::string name : {"orders", "stepped", "events"}) {
    Cursor cursor = Open(name);
    std::vector<std::int64_t> ids;
    for (std::size_t round = 1; round <= 30; ++round) {
      for (std::size_t i = 0; i < 100 * round; ++i) ids.push_back(cursor.Next());
      ids.resize(ids.size() + round * round * round);
      cursor.Fill(&ids[ids.size() - round * round * round], round * round * round);
      for (std::size_t i = 0; i < round % 3 * 300; ++i) ids.push_back(ToInteger(cursor.NextText()).value());
    }
    EXPECT_EQ(std::ranges::adjacent_find(ids, std::greater_equal()), ids.end()) << name;
    EXPECT_TRUE(name != "stepped" || std::ranges::all_of(ids, [](std::int64_t id) { return id % 7 == 3; }));
    EXPECT_GT(deployment.Next(name), ids.back());
  }
}

TEST_F(Library, AProcessThatTakesFewIdsWastesFew) {
  EXPECT_EQ(Open("orders").Next(), 1);
  EXPECT_EQ(Open("orders").Next(), 2);
  Warm("orders");
  EXPECT_LT(deployment.Next("orders"), 32'000);
}

TEST_F(Library, TheLastIdIsTheMaximumAndEachRefusalHasItsStatus) {
  deployment.Do({"sequence", "create", "top", "--start", std::to_string(kInt64Max - 999), "--max", "int64"});
  Cursor top = Open("top");
  for (std::int64_t left = 999; left >= 0; --left) ASSERT_EQ(top.Next(), kInt64Max - left);
  EXPECT_TRUE(Throws([&] { top.Next(); }, IDLEASE_EXHAUSTED));
  EXPECT_TRUE(Throws([&] { Open("orders\r\nINCR orders").Next(); }, IDLEASE_NOSEQ));
  EXPECT_TRUE(Throws([&] { Open("uuid4").Next(); }, IDLEASE_WIDE));
  EXPECT_TRUE(Throws([&] { Open("orders", 0s); }, IDLEASE_INVALID));
  EXPECT_TRUE(
      Throws([&] { Cursor("orders", {std::string(200, 'x')}).Next(); }, IDLEASE_INVALID, "107 bytes"));

  deployment.Do({"sequence", "create", "slow", "--max-rate", "10"});
  std::vector<std::int64_t> ids(100'000, 7);
  EXPECT_TRUE(Throws([&] { Open("slow").Fill(ids.data(), ids.size()); }, IDLEASE_THROTTLED));
  EXPECT_EQ(std::ranges::count(ids, -1), std::ssize(ids));
  EXPECT_EQ(deployment.Next("orders"), 1);
}

TEST_F(Library, OnceAFloorOrAPauseHasReturnedNoCursorIssuesFromAnOldRun) {
  Cursor numbers = Warm("orders");
  Cursor texts = Open("orders");
  for (int i = 0; i < 5'000; ++i) texts.NextText();
  deployment.Do({"sequence", "set", "orders", "--floor", "50000000", "--yes"});
  for (int i = 0; i < 20'000; ++i) {
    ASSERT_GE(numbers.Next(), 50'000'000);
    ASSERT_GE(ToInteger(texts.NextText()), 50'000'000);
  }
  deployment.Do({"sequence", "pause", "orders"});
  EXPECT_TRUE(Throws([&] { numbers.Next(); }, IDLEASE_PAUSED));
  EXPECT_TRUE(Throws([&] { texts.NextText(); }, IDLEASE_PAUSED));
  deployment.Do({"sequence", "resume", "orders"});
  EXPECT_GT(numbers.Next(), 50'000'000);
}

TEST_F(Library, AFloorReachesARunThatAKilledAgentGave) {
  Cursor orders = Warm("orders");
  agent.Restart();
  deployment.AwaitReady();
  deployment.Do({"sequence", "set", "orders", "--floor", "50000000", "--yes"});
  EXPECT_EQ(orders.Next(), 50'000'000);
}

TEST_F(Library, ATimedIdIsNeverKept) {
  const Layout layout = Must(FindLayout("default"));
  Cursor events = Warm("events");
  for (int i = 0; i < 20; ++i) {
    for (int j = 0; j < 2'000; ++j) events.Next();
    std::this_thread::sleep_for(10ms);
    const WallTime before = ReadWallClock();
    ASSERT_GE(Must(layout.Decode(events.Next())).time, before - 4ms);  // 2 ms, a tick, and rounding.
  }
}

TEST_F(Library, ReconnectsAfterAnyRestartAndRaisesNoSigpipe) {
  Cursor cursor = Warm("orders");
  for (const int signal : {SIGTERM, SIGKILL}) {
    const std::int64_t before = cursor.Next();
    agent.Signal(signal);
    agent.Wait();
    agent.Start();
    deployment.AwaitReady();
    EXPECT_GT(cursor.Next(), before + 500'000);  // The successor has recalled the old run.
  }
  agent.Kill();
  std::int64_t id = 0;
  std::jthread waiting([&] { id = Open("orders").Next(); });
  agent.Start();
  waiting.join();
  EXPECT_GT(id, 3'000'000);
}

TEST_F(Library, ACallEndsAtItsDeadlineAndALateReplyIsNotMistaken) {
  Cursor cursor = Open("orders", 1s);
  deployment.Next("orders");
  agent.Signal(SIGSTOP);
  EXPECT_TRUE(Throws([&] { cursor.NextText(); }, IDLEASE_UNREACHABLE, "in time"));
  agent.Signal(SIGCONT);
  EXPECT_LE(cursor.Next(), 3);
  EXPECT_EQ(agent.Stop(), 0);
  EXPECT_TRUE(Throws([&] { cursor.Next(); }, IDLEASE_UNREACHABLE, "agent.sock"));
}

TEST_F(Library, AForkedChildGetsNoneOfItsParentsIds) {
  deployment.Do({"sequence", "create", "links", "--kind", "code"});
  Cursor numbers = Warm("orders");
  std::vector<Cursor> texts;
  for (const char* name : {"events", "links", "uuid7"}) {
    texts.push_back(Open(name));
    for (int i = 0; i < 5'000; ++i) texts.back().NextText();
  }
  const pid_t child = fork();
  std::string ids;
  for (int i = 0; i < 1'000; ++i) {
    ids += fmt::format("{}\n", numbers.Next());
    for (Cursor& cursor : texts) ids += cursor.NextText() + '\n';
  }
  if (child == 0) {
    WriteFile(deployment.home / "child", ids);
    texts.clear();
    _exit(0);
  }
  waitpid(child, nullptr, 0);
  ids += Contents(deployment.home / "child");
  const std::vector<std::string_view> all = SplitWords(ids);
  EXPECT_EQ(std::set(all.begin(), all.end()).size(), 8'000U);
  EXPECT_NO_THROW(Warm("orders"));
}

TEST_F(Library, SignalsInterruptNothingAndNoThreadStarts) {
  static volatile std::sig_atomic_t signals = 0;
  struct sigaction action{};
  action.sa_handler = [](int) { signals = signals + 1; };
  ASSERT_EQ(sigaction(SIGALRM, &action, nullptr), 0);
  const auto count_threads = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  const auto threads = count_threads();
  itimerval storm{{0, 100}, {0, 100}};
  setitimer(ITIMER_REAL, &storm, nullptr);
  Cursor cursor = Open("orders");
  std::int64_t expected = 1;
  while (signals < 3'000 && cursor.Next() == expected) ++expected;
  storm = {};
  setitimer(ITIMER_REAL, &storm, nullptr);
  EXPECT_GE(signals, 3'000) << "stopped at " << expected;
  EXPECT_EQ(count_threads(), threads);
}

TEST_F(Library, ACursorThatWasMovedFromGivesNothing) {
  std::array cursors{Warm("orders"), Open("orders")};
  const std::int64_t last = cursors[0].Next();
  cursors[1] = std::move(cursors[0]);
  Cursor heir(std::move(cursors[1]));
  for (Cursor& empty : cursors) {
    std::int64_t id = 0;
    EXPECT_TRUE(Throws([&] { empty.Next(); }, IDLEASE_INVALID, "moved from"));
    EXPECT_TRUE(Throws([&] { empty.NextText(); }, IDLEASE_INVALID, "moved from"));
    EXPECT_TRUE(Throws([&] { empty.Fill(&id, 1); }, IDLEASE_INVALID, "moved from"));
    EXPECT_EQ(id, -1);
  }
  EXPECT_EQ(heir.Next(), last + 1);
}

TEST_F(Library, ACancelledThreadEndsItsCallFirst) {
  Cursor cursor = Open("orders");
  std::int64_t id = 0;
  std::thread([&] {
    pthread_cancel(pthread_self());
    id = cursor.Next();
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  }).join();
  EXPECT_EQ(id, 1);
  EXPECT_EQ(cursor.NextText(), "2");
}

TEST_F(Library, AStaticCursorServesDestructorsAtExit) {
  const auto run = [&] {
    static Cursor cursor = Open("orders");
    struct Farewell {
      ~Farewell() { fmt::print(stderr, "{} ", cursor.Next()); }
    };
    static const Farewell kOfTheProcess;
    thread_local const Farewell kOfTheThread;
    cursor.Next();
    std::exit(0);  // NOLINT(concurrency-mt-unsafe): this process has one thread.
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "^2 3 $");
}

TEST_F(Library, OneThreadMayAlternateBetweenManyCursors) {
  deployment.Do({"sequence", "create", "high", "--start", "1000000000"});
  std::vector<Cursor> cursors;
  while (cursors.size() < 100) cursors.push_back(Open(cursors.size() % 2 == 0 ? "orders" : "high"));
  IdSet ids;
  for (std::size_t i = 0; i < 100'000; ++i) {
    const std::int64_t id = cursors[i % cursors.size()].Next();
    ASSERT_EQ(id >= 1'000'000'000, i % 2 == 1);
    ids.Add(id);
  }
  EXPECT_EQ(ids.CountDuplicates(), 0);
  EXPECT_LT(deployment.Next("orders"), 80'000);
}

TEST_F(Library, ACursorInheritsNothingFromTheLastAtItsAddress) {
  deployment.Do({"sequence", "create", "high", "--start", "1000000000"});
  std::optional<Cursor> cursor = Warm("orders");
  cursor.reset();
  EXPECT_EQ(cursor.emplace(Open("high")).Next(), 1'000'000'000);
  *cursor = Warm("orders");
  EXPECT_LT(cursor->Next(), 1'000'000'000);
}

TEST_F(Library, TheCInterfaceRefusesBadArgumentsAndLeavesNoOldId) {
  idlease_cursor* cursor = idlease_open("orders", directory.c_str(), 30'000);
  std::int64_t id = 7;
  std::string text = "old";
  EXPECT_EQ(idlease_next(nullptr, &id), IDLEASE_INVALID);
  EXPECT_EQ(id, -1);
  EXPECT_EQ(idlease_next(cursor, nullptr), IDLEASE_INVALID);
  EXPECT_EQ(idlease_next_text(cursor, text.data(), text.size()), IDLEASE_INVALID);
  EXPECT_EQ(text[0], '\0');
  EXPECT_TRUE(Has(idlease_error(), "IDLEASE_TEXT_SIZE"));
  EXPECT_EQ(idlease_open(nullptr, nullptr, 0), nullptr);
  idlease_close(cursor);
}

// The examples in docs/library.md.
class LibraryPackage : public Library {
 protected:
  // In the test's own directory. $0 is the source and $1 the build.
  std::string Shell(const std::string& script) const {
    return MustExecute({"env", "-C", deployment.home.path(), "IDLEASE_SOCKET_DIR=" + directory, "bash", "-ec",
                        script, SourcePath(""), BuildPath("")});
  }
  void Install() const {
    Shell(
        R"(for part in library headers; do cmake --install "$1" --prefix "$PWD/prefix" --component $part; done)");
  }
  void WriteExample(const std::string& name) const {
    WriteFile(deployment.home / name, Snippet("docs/library.md", name));
  }

  void BuildAndRunWithCmake(const std::string& snippet, const std::string& options) const {
    WriteExample("ids.cc");
    WriteFile(deployment.home / "CMakeLists.txt",
              "cmake_minimum_required(VERSION 4.4)\nproject(app CXX)\nadd_executable(app ids.cc)\n" +
                  Snippet("docs/library.md", snippet));
    const std::string output =
        Shell("(cmake -B out -G Ninja " + options + " && cmake --build out) >&2 && out/app");
    EXPECT_TRUE(output.starts_with("1\n2\n3\n4\n")) << output;
    EXPECT_EQ(Split(output, '\n').at(4).size(), 36U);
    EXPECT_TRUE(Has(output, "NOSEQ"));
  }
};

TEST_F(LibraryPackage, FindPackage) {
  Install();
  BuildAndRunWithCmake("find_package.cmake", "-DCMAKE_PREFIX_PATH=prefix");
}

TEST_F(LibraryPackage, FetchContentNeedsNoBoost) {
  // The working tree, as a repository of its own.
  Shell(R"(git init -q -b main origin && cp -r "$0"/{CMakeLists.txt,client} origin && git -C origin add . &&
           git -C origin -c user.name=test -c user.email=test@localhost commit -qm test)");
  BuildAndRunWithCmake("fetch.cmake",
                       R"(-DIDLEASE_GIT_URL="file://$PWD/origin" -DCMAKE_DISABLE_FIND_PACKAGE_Boost=ON)");
  EXPECT_FALSE(Has(Shell("ninja -C out -t deps"), "boost"));
}

TEST_F(LibraryPackage, PkgConfigAndCtypes) {
  Install();
  WriteExample("ids.c");
  WriteExample("ctypes_ids.py");
  const std::string output = Shell(R"sh(
    export LD_LIBRARY_PATH=$(dirname "$(find "$PWD/prefix" -name libidlease.so)")
    cc -std=c99 -Wall -Werror ids.c $(PKG_CONFIG_PATH=$LD_LIBRARY_PATH/pkgconfig pkg-config --cflags --libs idlease)
    ./a.out && /usr/bin/python3 ctypes_ids.py
    objdump -p "$LD_LIBRARY_PATH/libidlease.so" | awk '/NEEDED/ && !/lib(c|m|stdc\+\+|gcc_s)\.so|ld-linux/')sh");
  EXPECT_EQ(output, "1\n2\n3\n4\n5\n6\n");
}

}  // namespace
}  // namespace idlease::test
