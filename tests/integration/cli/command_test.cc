// The idlease command, and the options of all three programs.
#include <csignal>

#include "common/io/host.h"
#include "tests/integration/expectations.h"
#include "tests/support/snippets.h"

namespace idlease::test {
namespace {

class Command : public testing::Test {
 protected:
  Command() { deployment.CreateSequences(); }
  std::string Json(const Words& words) const { return deployment.Do(words + Words{"--json"}); }

  Deployment deployment;
};

TEST_F(Command, NextPrintsAnyCount) {
  EXPECT_EQ(Json({"next", "orders", "-n", "2"}), "{\"ids\":[\"1\",\"2\"]}\n");
  const std::string ids = deployment.Do({"next", "orders", "-n", "1500000"});
  EXPECT_EQ(std::ranges::count(ids, '\n'), 1'500'000);
  EXPECT_TRUE(ids.ends_with("\n1500002\n"));
  deployment.Do({"sequence", "create", "few", "--max", "100"});
  const Output all = deployment.Try({"next", "few", "-n", "200"});
  EXPECT_TRUE(Exits(all, 1, "EXHAUSTED"));
  EXPECT_TRUE(all.out.ends_with("\n99\n100\n"));
}

TEST_F(Command, WhoisAndDecodeNameTheHolder) {
  const std::string order = std::to_string(deployment.Next("orders"));
  const std::string event = std::to_string(deployment.Next("events"));
  EXPECT_TRUE(Has(deployment.Do({"whois", "orders", order}), "agent     agent0"));
  EXPECT_EQ(At(Json({"whois", "orders", order}), "/lease/last"), R"("1000000")");
  EXPECT_EQ(At(Json({"whois", "orders", "1000001"}), "/verdict"), R"("never_leased")");
  const std::string decoded = Json({"decode", "events", event});
  EXPECT_EQ(At(decoded, "/id"), Quote(event));
  EXPECT_EQ(At(decoded, "/worker"), At(Json({"whois", "events", event}), "/lease/worker"));
  EXPECT_EQ(At(decoded, "/worker"), At(Json({"worker", "list", "events"}), "/workers/0/worker"));
  EXPECT_EQ(At(Json({"lease", "list", "--agent", "agent0", "--since", "1h"}), "/leases/1/first"), R"("1")");
  EXPECT_EQ(At(Json({"lease", "list", "orders", "--agent", "other"}), "/leases"), "[]");
  EXPECT_EQ(At(Json({"status"}), "/agents/live"), "1");
}

TEST_F(Command, TheGuideKeepsLeafsLayoutAndStaysOffItsWorkerIds) {
  MustExecute(
      Words{"bash", "-ec",
            R"(idlease() { "${cli[@]}" "$@"; }; cli=("$@"); )" + Snippet("docs/migrating.md", "leaf.sh"),
            "bash"} +
      deployment.Cli({}));
  const std::int64_t id = deployment.Next("NAME");
  EXPECT_GE(id >> 12 & 1023, 64);
  EXPECT_LT(std::chrono::abs(FromUnixMillis((id >> 22) + 1'288'834'974'657) - ReadWallClock()), 1min);
}

TEST_F(Command, CreatingAgainSucceedsOnlyWithTheSameSettings) {
  deployment.Do({"sequence", "create", "orders", "--max", "js-safe"});
  EXPECT_TRUE(Exits(deployment.Try({"sequence", "create", "orders", "--start", "5"}), 1,
                    "other settings: --start 1"));
  EXPECT_EQ(At(Json({"sequence", "show", "orders"}), "/settings/block_size"), R"("1000000")");
  EXPECT_EQ(At(Json({"sequence", "list"}), "/sequences/0/name"), R"("events")");
}

TEST_F(Command, AFloorAPauseAndARetirementHoldOnceTheCommandReturns) {
  deployment.Next("orders");
  EXPECT_TRUE(Exits(deployment.Try({"sequence", "set", "orders", "--floor", "500"}), 1, "add --yes"));
  deployment.Do({"sequence", "set", "orders", "--floor", "500", "--yes"});
  EXPECT_EQ(deployment.Do({"next", "orders"}), "500\n");
  deployment.Do({"sequence", "pause", "orders"});
  EXPECT_TRUE(Exits(deployment.Try({"next", "orders"}), 1, "PAUSED"));
  deployment.Do({"sequence", "resume", "orders"});
  EXPECT_EQ(deployment.Do({"next", "orders"}), "1000001\n");
  EXPECT_TRUE(Exits(deployment.Try({"sequence", "set", "orders", "--max", "int64"}), 1, "INCR"));
  deployment.Do({"--yes", "sequence", "retire", "orders"});
  EXPECT_TRUE(Exits(deployment.Try({"next", "orders"}), 1, "retired"));
  EXPECT_TRUE(Exits(deployment.Try({"sequence", "create", "orders"}), 1, "never reused"));
  EXPECT_TRUE(Exits(deployment.Try({"sequence", "resume", "orders"}), 1, "retired"));
  const std::string events = deployment.Do({"events", "orders"});
  for (const char* part : {"admin  set", "--floor 500", "pause", "resume", "retire"})
    EXPECT_TRUE(Has(events, part));
}

TEST_F(Command, APauseNamesTheAgentThatHasNotObeyed) {
  deployment.Next("orders");
  deployment.agents[0].process.Signal(SIGSTOP);
  EXPECT_TRUE(Exits(deployment.Try({"sequence", "pause", "orders"}), 1, "agent0 (instance"));
}

TEST_F(Command, ExitStatusesTellRefusalFromMisuseFromSilence) {
  const std::vector<std::pair<Words, const char*>> misuses{
      {{"nxet", "orders"}, "not a command"},
      {{"next"}, "idlease next NAME"},
      {{"next", "orders", "-n", "0"}, "--count"},
      {{"next", "orders", "-n", "-1"}, "--count"},
      {{"next", "orders", "--kind", "range"}, "not an option of `next`"},
      {{"status", "--verbose"}, "--verbose"},
      {{"sequence", "create", "a/b"}, "not a sequence name"},
      {{"sequence", "create", "x", "--kind", "snowflake", "--bits", "41,5,10,12"}, "68 bits"},
      {{"whois", "orders", "abc"}, "the ID"},
      {{"capacity", "--plan", "orders", "--rate", "1"}, "reads no sequence"},
      {{"backup", "-"}, "only to a file"},
  };
  for (const auto& [words, cause] : misuses) EXPECT_TRUE(Exits(deployment.Try(words), 2, cause));
  EXPECT_TRUE(Exits(deployment.Try({"whois", "uuid7", "1"}), 1, "no lease"));
  EXPECT_TRUE(Exits(
      deployment.Try({"capacity", "--plan", "--rate", "100M", "--kind", "snowflake", "--layout", "js-safe"}),
      1, "7813 of the 256"));
  EXPECT_TRUE(
      Exits(Execute({ProgramPath("idlease"), "status", "--token-file", deployment.Secret("viewer.token"),
                     "--allocator", "https" + deployment.Url(0).substr(4)}),
            3, "does not speak TLS"));
  const Output unknown = deployment.Try({"--json", "sequence", "show", "ordrs"});
  EXPECT_TRUE(Exits(unknown, 1));
  EXPECT_EQ(At(unknown.err, "/error/code"), R"("no_sequence")");
  deployment.allocators[0].process.Kill();
  deployment.agents[0].process.Kill();
  EXPECT_TRUE(Exits(deployment.Try({"status"}), 3, "no answer from"));
  EXPECT_TRUE(Exits(deployment.Try({"next", "orders"}), 3, "idlease-agent is running"));
  EXPECT_TRUE(Exits(deployment.Try({"wait", "--timeout", "100ms"}), 3, "not ready after"));
}

TEST(Programs, DecodeNeedsNoServerForALayout) {
  EXPECT_EQ(
      MustExecute({ProgramPath("idlease"), "decode", "--layout", "discord", "175928847299117063", "--json"}),
      R"({"id":"175928847299117063","value":null,"time":"2016-04-30T11:18:25.796Z","datacenter":1,"worker":0,"counter":7})"
      "\n");
  EXPECT_TRUE(
      Has(MustExecute({ProgramPath("idlease"), "decode", "--epoch", "0", "--bits", "40,0,4,4", "273"}),
          "1970-01-01T00:00:00.001Z"));
}

TEST(Programs, AllHaveHelpAndAVersion) {
  for (const std::string name : {"idlease", "idlease-agent", "idlease-allocator"}) {
    EXPECT_TRUE(Has(MustExecute({ProgramPath(name), "--help"}), "Usage:"));
    EXPECT_TRUE(MustExecute({ProgramPath(name), "--version"}).starts_with(name + " 0."));
  }
}

TEST(Programs, AFlagWinsOverAVariableAndThatOverTheConfigFile) {
  const TemporaryDirectory directory;
  WriteFile(directory / "token", "\xEF\xBB\xBF secret\r\n\r\n");
  WriteFile(directory / "conf",
            "\xEF\xBB\xBF"
            "allocator = http://127.0.0.1:1\r\ndatacenter = x\r\n");
  const Words agent{ProgramPath("idlease-agent"), "--check-config", "--config",
                    directory / "conf",           "--token-file",   directory / "token"};
  EXPECT_TRUE(Exits(Execute(agent), 2, "conf line 2 (datacenter): \"x\""));
  EXPECT_TRUE(Exits(Execute(Words{"env", "IDLEASE_DATACENTER=-1"} + agent), 2, "IDLEASE_DATACENTER: \"-1\""));
  EXPECT_TRUE(Exits(Execute(Words{"env", "IDLEASE_DATACENTER=-1", "IDLEASE_PORT=tcp://x"} + agent +
                            Words{"--datacenter", "1"}),
                    0));
}

TEST(Programs, TheSampleConfigsAreValid) {
  const TemporaryDirectory directory;
  WriteFile(directory / "token", "secret");
  MustExecute({ProgramPath("idlease-agent"), "--check-config", "--config", SourcePath("conf/agent.conf"),
               "--token-file", directory / "token"});
  const Words allocator{ProgramPath("idlease-allocator"), "--check-config", "--config",
                        SourcePath("conf/allocator.conf")};
  MustExecute(allocator);
  EXPECT_TRUE(Exits(Execute(allocator + Words{"--listen", "0.0.0.0:7420"}), 2, "loopback"));
}

}  // namespace
}  // namespace idlease::test
