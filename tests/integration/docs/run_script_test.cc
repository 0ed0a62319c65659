// scripts/run, and what the README says to type next.
#include "tests/integration/expectations.h"
#include "tests/support/snippets.h"

namespace idlease::test {
namespace {

const Words kModes{"sqlite", "zookeeper", "cluster", "shortener"};

class RunScript : public testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(Stores, RunScript, testing::ValuesIn(kModes),
                         [](const auto& info) { return info.param; });

TEST_P(RunScript, PrintsIdsAndKeepsItsStateBetweenRuns) {
  const TemporaryDirectory directory;
  // Twenty ports that no other test uses.
  const int port = 11'000 + 20 * static_cast<int>(std::ranges::find(kModes, GetParam()) - kModes.begin());
  const Words command{"env", "IDLEASE_LOCAL_DIR=" + directory.path().string(),
                      fmt::format("IDLEASE_BASE_PORT={}", port),
                      "IDLEASE_BIN_DIR=" + ProgramPath("").string(), SourcePath("scripts/run")};
  for (const std::int64_t first : {1, 1'000'001}) {
    Process run(command + (GetParam() == "sqlite" ? Words() : Words{"--" + GetParam()}),
                directory / fmt::format("{}.log", first));
    run.Start();
    ASSERT_TRUE(Eventually([&] { return Has(run.Log(), "viewer.token") || !run.IsRunning(); })) << run.Log();
    const std::string log = run.Log();
    EXPECT_TRUE(Has(log, fmt::format("orders -n 3\n{}\n{}\n", first, first + 1)));
    const std::vector<std::string_view> lines = Split(log, '\n');
    const auto messages = std::ranges::find(lines, "$ idlease next messages -n 3");
    ASSERT_NE(messages, lines.end());
    EXPECT_GT(ToInteger(messages[1]), kJsSafeMax) << log;

    const std::size_t from = log.find("  export");
    const std::string second =
        MustExecute({"bash", "-ec", log.substr(from, log.find("LPOP orders") + 11 - from)});
    EXPECT_TRUE(Has(second, "verdict   leased"));
    EXPECT_TRUE(second.ends_with(fmt::format("\n{}\n", first + 4))) << second;
    if (first == 1) {
      const std::string exports = log.substr(from, log.find('\n', from) + 1 - from);
      const std::string readme = MustExecute({"bash", "-ec", exports + Snippet("README.md", "tour.sh")});
      for (const char* part : {"\n1000\n1001\n1002\n1003\n1004\n", "verdict   leased", "RUNS OUT", "healthy"})
        EXPECT_TRUE(Has(readme, part));
      EXPECT_TRUE(Has(Curl(fmt::format("http://127.0.0.1:{}/", port)), "<title>idlease"));
    }
    if (GetParam() == "shortener") {
      const Words create{"curl",
                         "-f",
                         "--noproxy",
                         "*",
                         "--json",
                         R"({"url": "https://example.com/"})",
                         fmt::format("http://127.0.0.1:{}/links", port + 5)};
      EXPECT_TRUE(Eventually([&] { return Has(Execute(create).out, "code"); })) << run.Log();
    }
    EXPECT_EQ(run.Stop(), 0);
    EXPECT_FALSE(ConnectLoopback(port));
  }
}

}  // namespace
}  // namespace idlease::test
