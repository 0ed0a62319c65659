// `idlease dev`, and the Compose file that runs it.
#include <csignal>

#include "tests/integration/expectations.h"
#include "tests/support/snippets.h"

namespace idlease::test {
namespace {

class Dev : public testing::Test {
 protected:
  // With variables that another cluster has left in the shell.
  Words Command(const Words& words) const {
    return Words{"env",
                 "-C",
                 home.path(),
                 "HOME=" + home.path().string(),
                 "XDG_STATE_HOME=",
                 "IDLEASE_SOCKET_DIR=/nowhere",
                 "IDLEASE_ZOOKEEPER=127.0.0.1:1",
                 ProgramPath("idlease"),
                 "dev"} +
           words;
  }
  Process& Start(const Words& words) {
    Process& dev = runs.emplace_back(Command(words + Words{"--port", std::to_string(ReservePort())}),
                                     home / fmt::format("{}.log", runs.size()));
    dev.Start();
    EXPECT_TRUE(Eventually([&] { return dev.Log().contains("viewer.token") || !dev.IsRunning(); }))
        << dev.Log();
    return dev;
  }
  // In a shell that has pasted the line which it printed.
  static Output Beside(const Process& dev, const std::string& commands) {
    const std::string log = dev.Log();
    const std::size_t from = log.find("  export");
    return Execute({"bash", "-ec",
                    "PATH=$0:$PATH\n" + log.substr(from, log.find('\n', from) + 1 - from) + commands,
                    ProgramPath("")});
  }

  const TemporaryDirectory home;
  std::deque<Process> runs;
};

TEST_F(Dev, ServesWithNoSetUpAndKeepsItsStateHoweverItIsStopped) {
  Process& first = Start({"orders", "users", "orders"});
  EXPECT_EQ(
      Beside(first,
             "idlease next orders; idlease next users; idlease sequence set users --max-rate 99 >/dev/null")
          .out,
      "1\n1\n");
  EXPECT_TRUE(Exits(Execute(Command({})), 1, "already running"));
  EXPECT_EQ(first.Stop(), 0);
  const Path directory = home / ".local/state/idlease-dev";
  EXPECT_EQ(Beside(first, "idlease next uuid7").status, 3);

  Process& second = Start({"users"});
  EXPECT_EQ(Beside(second, "idlease next orders; idlease next users; idlease status >/dev/null").out,
            "1000001\n1000001\n");
  second.Kill();
  Process& third = Start({});
  EXPECT_EQ(Beside(third, "idlease next orders").out, "2000001\n") << third.Log();
  EXPECT_EQ(third.Stop(), 0);
  EXPECT_FALSE(Has(Contents(directory / "idlease-allocator.log"), "store_waiting"));
}

TEST_F(Dev, ACopyOfItsDirectoryServesNothingAndSaysWhy) {
  EXPECT_EQ(Start({"--dir", "it's here/", "orders"}).Stop(), 0);
  MustExecute({"cp", "-a", home / "it's here", home / "it's a copy"});
  Process& copy = Start({"--dir", "it's a copy", "orders"});
  EXPECT_TRUE(Has(copy.Log(), "idlease recover"));
  EXPECT_TRUE(Exits(Beside(copy, "idlease next orders"), 1, "UNAVAILABLE"));
  EXPECT_EQ(Beside(copy, "idlease recover --margin 1000 --yes >/dev/null; idlease wait; idlease next orders")
                .status,
            0);
  EXPECT_EQ(copy.Stop(), 0);
}

TEST_F(Dev, StopsWhenItsDirectoryIsDeletedAndLeavesItsSuccessorsSockets) {
  Process& first = Start({"--dir", "state", "orders"});
  first.Signal(SIGSTOP);
  std::filesystem::remove_all(home / "state");
  Process& second = Start({"--dir", "state", "orders"});
  first.Signal(SIGCONT);
  EXPECT_EQ(first.Wait(), 1);
  EXPECT_TRUE(Has(first.Log(), "was deleted or moved"));
  EXPECT_EQ(Beside(second, "idlease next orders").out, "1\n");
  EXPECT_EQ(second.Stop(), 0);
}

TEST_F(Dev, NamesWhatIsWrong) {
  EXPECT_TRUE(Exits(Execute(Command({"--socket-dir", "here"})), 2, "takes --dir"));
  EXPECT_TRUE(Exits(Execute(Command({"no good"})), 2, "not a sequence name"));
  EXPECT_TRUE(Exits(Execute(Command({"--dir", std::string(100, 'x')})), 2, "too long a path"));
  const Deployment other({.agents = 0});
  EXPECT_TRUE(Exits(Execute(Command({"--port", std::to_string(other.allocators[0].port)})), 1, "is in use"));
  WriteFile(home / "agent.conf", "colour = blue\n");
  Process& dev = Start({"--agent-config", "agent.conf"});
  EXPECT_EQ(dev.Wait(), 1);
  EXPECT_TRUE(Has(dev.Log(), "colour"));
}

// No Docker runs here, so this does by hand what the file says, on loopback.
TEST_F(Dev, TheComposeFilesCommandServesOverTcp) {
  const std::string compose =
      MustExecute({"env", "-C", SourcePath("tests/node"), "node", "-p",
                   "JSON.stringify(require('yaml').parse(fs.readFileSync('../../compose.yaml', 'utf8')))"});
  const json::Value file = Must(json::Parse(compose));
  const std::string port = std::to_string(ReservePort());
  const Replacements places{{"/var/lib/idlease", home.path()},
                            {"/etc/idlease", home.path()},
                            {"0.0.0.0:6379", "127.0.0.1:" + port},
                            {"0.0.0.0:7480", fmt::format("127.0.0.1:{}", ReservePort())}};
  const auto text = [&](const json::Value& value) {
    return WithReplacements(std::string(value.as_string()), places);
  };
  for (const json::Value& config : file.at_pointer("/services/idlease/configs").as_array())
    WriteFile(text(config.at("target")),
              text(file.at("configs").at(config.at("source").as_string()).at("content")));
  Words words;
  for (const json::Value& word : file.at_pointer("/services/idlease/command").as_array())
    words.push_back(text(word));

  Process& dev = Start({words.begin() + 2, words.end()});
  EXPECT_EQ(MustExecute({"redis-cli", "-e", "-p", port, "--no-auth-warning", "-a", "development-only", "LPOP",
                         "orders"}),
            "1\n")
      << dev.Log();
  EXPECT_EQ(dev.Stop(), 0);
}

}  // namespace
}  // namespace idlease::test
