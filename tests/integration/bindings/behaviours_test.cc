// The behaviours that every language package shares. Each runs through a driver in tests/bindings.
#include <csignal>
#include <regex>

#include "tests/integration/expectations.h"
#include "tests/support/dialogue.h"
#include "tests/support/id_set.h"
#include "tests/support/packages.h"

namespace idlease::test {
namespace {

struct Driven {
  std::string name;
  Language language;
  std::string driver;
};
void PrintTo(const Driven& driven, std::ostream* out) { *out << driven.name; }

const Driven kPython{"Python", Language::kPython, "driver.py"};
const Driven kNode{"Node", Language::kNode, "driver.mjs"};
const Driven kJava{"Java", Language::kJava, "Driver.java"};

class Package : public testing::TestWithParam<Driven> {
 protected:
  Package() { deployment.CreateSequences(); }

  void Open(const std::string& name, int timeout_ms = 30'000) {
    ASSERT_EQ(driver.Ask(fmt::format("open {} {}", name, timeout_ms)), "ok");
  }
  std::string FirstOf(const std::string& name, const std::string& command = "next") {
    Open(name);
    return driver.Ask(command);
  }
  // Adds them to `all`, and returns the first.
  std::int64_t AddRising(std::string_view ids, std::size_t count) {
    const std::vector<std::string_view> words = Split(ids, ' ');
    EXPECT_EQ(words.size(), count) << ids.substr(0, 200);
    std::int64_t last = -1;
    for (const std::string_view word : words) {
      const std::int64_t id = Must(ParseInteger(word, last + 1));
      all.Add(last = id);
    }
    return *ToInteger(words[0]);
  }
  std::int64_t Take(std::size_t count) { return AddRising(driver.Ask(fmt::format("take {}", count)), count); }

  void TearDown() override { EXPECT_EQ(all.CountDuplicates(), 0); }

  Deployment deployment;
  Process& agent = deployment.agents[0].process;
  const InstalledPackage package{GetParam().language};
  Dialogue driver{package.Script(deployment.agents[0].directory, GetParam().driver,
                                 Contents(SourcePath("tests/bindings") / GetParam().driver))};
  IdSet all;
};
using ForkingPackage = Package;
using JavaPackage = Package;

const auto kNameOf = [](const auto& info) { return info.param.name; };
INSTANTIATE_TEST_SUITE_P(Languages, Package, testing::Values(kPython, kNode, kJava), kNameOf);
INSTANTIATE_TEST_SUITE_P(Languages, ForkingPackage, testing::Values(kPython), kNameOf);
INSTANTIATE_TEST_SUITE_P(Languages, JavaPackage, testing::Values(kJava), kNameOf);

TEST_P(Package, GivesExactIdsOfEveryKindAndRefusesBadArguments) {
  deployment.Do({"sequence", "create", "top", "--start", std::to_string(kInt64Max - 999), "--max", "int64"});
  EXPECT_EQ(FirstOf("top"), "9223372036854774808");
  EXPECT_TRUE(driver.Ask("take 999").ends_with(" 9223372036854775806 9223372036854775807"));
  EXPECT_TRUE(driver.Ask("next").starts_with("error EXHAUSTED "));

  deployment.Do({"sequence", "create", "odd", "--step", "2", "--offset", "1"});
  EXPECT_TRUE(FirstOf("odd", "take 500").ends_with(" 997 999"));
  EXPECT_EQ(FirstOf("orders", "take_text 3"), "1 2 3");
  EXPECT_EQ(driver.Ask("take 0"), "");
  EXPECT_EQ(driver.Ask("misuse"), "refused");

  Open("events");
  EXPECT_GT(Take(50'000), kJsSafeMax);
  EXPECT_TRUE(Has(deployment.Do({"whois", "events", driver.Ask("text")}), "verdict"));

  deployment.Do({"sequence", "create", "links", "--kind", "code"});
  deployment.Do({"sequence", "create", "refs", "--encoding", "base62"});
  for (const auto& [name, form] : std::map<std::string, std::string>{{"links", "[0-9A-Za-z]{7}"},
                                                                     {"refs", "[0-9A-Za-z]+"},
                                                                     {"uuid7", ".{14}7.{21}"},
                                                                     {"uuid4", ".{14}4.{21}"},
                                                                     {"ulid", "[0-9A-Z]{26}"},
                                                                     {"ksuid", "[0-9A-Za-z]{27}"},
                                                                     {"nanoid", ".{21}"},
                                                                     {"objectid", "[0-9a-f]{24}"}}) {
    const std::string reply = FirstOf(name, "take_text 10000");
    const std::vector<std::string_view> ids = Split(reply, ' ');
    EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), 10'000U) << name;
    EXPECT_TRUE(std::regex_match(std::string(ids.back()), std::regex(form))) << ids.back();
  }
}

TEST_P(Package, ThreadsNeverShareAnIdAndEachOnesRise) {
  for (const char* name : {"orders", "events"}) {
    const std::string reply = FirstOf(name, "threads 6 50000");
    for (const std::string_view ids : Split(reply, '|')) AddRising(ids, 50'000);
  }
  EXPECT_EQ(all.size(), 600'000);
}

TEST_P(Package, GoesOnThroughARestartAKillAndATakeover) {
  Open("orders");
  Take(20'000);
  agent.Stop();
  agent.Start();
  EXPECT_GT(Take(20'000), 1'000'000);  // What it held went back with the agent that stopped.
  agent.Kill();
  driver.Say("take 200000");
  agent.Start();
  AddRising(driver.Hear(), 200'000);

  Process successor(agent.command + Words{"--takeover"}, deployment.home / "successor.log");
  successor.Start();
  ASSERT_TRUE(Eventually([&] {
    Take(100);
    return !agent.IsRunning();
  }));
  Take(20'000);
}

TEST_P(Package, AFloorOrAPauseReachesIdsThatAreInHand) {
  Open("orders");
  Take(20'000);
  driver.Ask("take_text 5000");
  Take(20'000);
  deployment.Do({"sequence", "set", "orders", "--floor", "50000000", "--yes"});
  EXPECT_GE(Take(20'000), 50'000'000);
  EXPECT_GE(ToInteger(driver.Ask("text")), 50'000'000);
  Take(20'000);
  deployment.Do({"sequence", "pause", "orders"});
  EXPECT_TRUE(driver.Ask("next").starts_with("error PAUSED PAUSED "));
  deployment.Do({"sequence", "resume", "orders"});
  Take(1);
}

TEST_P(Package, EachRefusalCarriesItsCode) {
  EXPECT_TRUE(Has(FirstOf("ordrs"), "error NOSEQ NOSEQ "));
  const std::string wide = FirstOf("uuid7");
  EXPECT_TRUE(wide.starts_with("error WIDE ") && wide.contains("; use next") && !wide.contains("LPOP"))
      << wide;
  deployment.Do({"sequence", "create", "slow", "--max-rate", "10"});
  EXPECT_TRUE(Has(FirstOf("slow", "take 10000"), "error THROTTLED "));
  EXPECT_TRUE(Has(driver.Ask(fmt::format("open {} 1000", std::string(2'000, 'x'))), "error INVALID "));

  agent.command = agent.command + Words{"--allow", "events=nobody"};
  agent.Restart();
  EXPECT_TRUE(Has(FirstOf("events"), "error NOPERM "));
  deployment.allocators[0].process.Kill();
  EXPECT_TRUE(Has(FirstOf("orders"), "error UNAVAILABLE "));

  Open("uuid7", 200);
  agent.Signal(SIGSTOP);
  EXPECT_TRUE(Has(driver.Ask("text"), "error UNREACHABLE "));
  agent.Kill();
  EXPECT_TRUE(Has(driver.Ask("text"), "error UNREACHABLE UNREACHABLE cannot connect"));
}

TEST_P(ForkingPackage, AChildGetsNoneOfItsParentsIds) {
  for (const char* name : {"orders", "events"}) {
    FirstOf(name, "take_text 20000");
    Take(20'000);
    for (int fork = 0; fork < 5; ++fork) {
      const std::string reply = driver.Ask("fork 2000");
      for (const std::string_view id : Split(reply, ' ')) all.Add(Must(ParseInteger(id, 0)));
    }
  }
  EXPECT_EQ(all.size(), 120'000);
}

TEST_P(JavaPackage, ThousandsOfThreadsShareOneConnectionAndWasteFewIds) {
  const std::string reply = FirstOf("orders", "threads 3000 50");
  for (const std::string_view ids : Split(reply, '|')) AddRising(ids, 50);
  EXPECT_LT(deployment.Next("orders"), 2 * all.size());
  EXPECT_LT(
      std::ranges::distance(std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", agent.pid()))),
      100);
}

TEST_P(JavaPackage, ANewRecallFileDoesNotReviveALanesIds) {
  Open("orders");
  Take(20'000);
  agent.Kill();
  std::filesystem::remove(deployment.agents[0].directory / "agent.recall");
  agent.Start();
  const std::string reply =
      driver.Ask("threads 1 100000");  // That thread reconnects, and this one's lane is idle.
  AddRising(reply, 100'000);
  EXPECT_GT(Take(1), 1'000'000);
}

TEST_P(JavaPackage, AnInterruptEndsAWait) {
  Open("orders", 86'400'000);
  agent.Signal(SIGSTOP);
  EXPECT_TRUE(Has(driver.Ask("interrupted"), "error UNREACHABLE UNREACHABLE the thread was interrupted"));
}

}  // namespace
}  // namespace idlease::test
