// idlease-agent --takeover.
#include <idlease/client.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>

#include "agent/shell/takeover/channel.h"
#include "agent/shell/takeover/messages.h"
#include "common/io/unix_socket.h"
#include "tests/integration/expectations.h"

namespace idlease::test {
namespace {

// Pipelines requests over connections that `connect` makes, and notes anything but IDs in reply.
class Pipeliner {
 public:
  struct Style {
    std::string requests;
    std::string ending;  // Of the reply to the last request.
    std::size_t ids;
  };

  Pipeliner(std::function<Descriptor()> connect, Style style, bool reconnects)
      : thread_([=, this](const std::stop_token& stop) {
          for (Descriptor socket; !stop.stop_requested() && fault.empty(); std::this_thread::sleep_for(1ms)) {
            if (reconnects || !socket) socket = connect();
            // In two parts, so that a takeover often finds half a request.
            const std::string_view all = style.requests;
            const std::size_t cut = static_cast<std::size_t>(ids.size()) * 7 % all.size();
            const bool sent = SendAll(socket, all.substr(0, cut)) && SendAll(socket, all.substr(cut));
            Check(sent ? ReceiveUntil(socket, style.ending) : "closed", style);
          }
        }) {}

  void Stop() { thread_ = {}; }

  IdSet ids;
  std::string fault;

 private:
  void Check(const std::string& replies, const Style& style) {
    std::size_t found = 0;
    for (const std::string_view line : Split(replies, '\n')) {
      if (const std::optional<std::int64_t> id = ToInteger(line)) ids.Add(*id);
      found += ToInteger(line) ? 1U : 0U;
    }
    if (found != style.ids || !replies.ends_with(style.ending)) fault = "got: " + replies.substr(0, 2000);
  }

  std::jthread thread_;
};

class Takeover : public testing::Test {
 protected:
  Takeover() { deployment.CreateSequences(); }

  Process& Prepare(const Words& options = {}) {
    return successors.emplace_back(deployment.agents[0].process.command + Words{"--takeover"} + options,
                                   deployment.home / fmt::format("successor{}.log", successors.size()));
  }
  void Replace(const Words& options = {}) {
    Process& next = Prepare(options);
    next.Start();
    ASSERT_TRUE(Eventually([&] { return !current->IsRunning() || !next.IsRunning(); }));
    ASSERT_TRUE(next.IsRunning()) << next.Log();
    ASSERT_EQ(std::exchange(current, &next)->Wait(), 0);
  }
  Descriptor Connect(const std::string& name = "agent.sock") const {
    Result<Descriptor> socket = ConnectUnix(directory / name, 30s);
    return socket ? *std::move(socket) : Descriptor();
  }

  const int resp_port = ReservePort();
  const int http_port = ReservePort();
  const int metrics_port = ReservePort();
  Deployment deployment{{.agent_options = {"--resp-listen", fmt::format("127.0.0.1:{}", resp_port),
                                           "--http-listen", fmt::format("127.0.0.1:{}", http_port),
                                           "--metrics-listen", fmt::format("127.0.0.1:{}", metrics_port)}}};
  const Path directory = deployment.agents[0].directory;
  std::deque<Process> successors;
  Process* current = &deployment.agents[0].process;
};

TEST_F(Takeover, FiftyInARowUnderLoadOnEveryListenerDropNothing) {
  Pipeliner::Style resp{"", "+PONG\r\n", 1'230};
  Pipeliner::Style http{"", "\r\n\r\nok\n", 200};
  for (int i = 0; i < 10; ++i) {
    resp.requests += "LPOP orders\r\nMULTI\r\nLPOP events 100\r\nLPOP orders 22\r\nEXEC\r\n";
    http.requests +=
        "GET /v1/ids/orders?count=10 HTTP/1.1\r\n\r\nGET /v1/ids/events?count=10 HTTP/1.1\r\n\r\n";
  }
  resp.requests += "PING\r\n";
  http.requests += "GET /healthz HTTP/1.1\r\n\r\n";
  std::deque<Pipeliner> callers;
  for (const bool reconnects : {false, true}) {
    callers.emplace_back([&] { return Connect(); }, resp, reconnects);
    callers.emplace_back([&] { return Connect("http.sock"); }, http, reconnects);
    callers.emplace_back([&] { return ConnectLoopback(resp_port); }, resp, reconnects);
    callers.emplace_back([&] { return ConnectLoopback(http_port); }, http, reconnects);
  }
  callers.emplace_back([&] { return ConnectLoopback(metrics_port); },
                       Pipeliner::Style{"GET /readyz HTTP/1.1\r\n\r\n", "\r\n\r\nok\n", 0}, true);
  Cursor cursor("orders", {directory});
  IdSet all;
  for (int i = 0; i < 50; ++i) {
    for (int j = 0; j < 500; ++j) all.Add(cursor.Next());
    ASSERT_NO_FATAL_FAILURE(Replace());
  }
  for (Pipeliner& caller : callers) {
    caller.Stop();
    EXPECT_EQ(caller.fault, "");
    EXPECT_TRUE(caller.ids.size() > 1'000 || &caller == &callers.back());
    all.Add(caller.ids);
  }
  EXPECT_EQ(all.CountDuplicates(), 0);
  EXPECT_EQ(current->Stop(), 0);
  EXPECT_FALSE(Exists(deployment.Socket()));
}

TEST_F(Takeover, AConnectionKeepsItsStateAndItsUnreadReplies) {
  const Descriptor midway = Connect();
  ASSERT_TRUE(SendAll(midway, "HELLO 3\nMULTI\nLPOP uuid4\nECHO hal"));
  ReceiveUntil(midway, "+QUEUED\r\n");
  const Descriptor deaf = Connect();
  ASSERT_TRUE(SendAll(deaf, "LPOP orders 100000\n"));
  ASSERT_TRUE(Eventually([&] { return deployment.Next("orders") > 100'000; }));
  std::vector<Descriptor> idle(500);
  for (Descriptor& socket : idle) socket = Connect();
  ASSERT_NO_FATAL_FAILURE(Replace());

  const std::string replies = Talk(midway, "f\nEXEC\nHELLO\n");
  EXPECT_TRUE(replies.starts_with("+QUEUED\r\n*2\r\n$36\r\n") && Has(replies, "$4\r\nhalf\r\n%7\r\n"))
      << replies;
  EXPECT_EQ(std::ranges::count(Talk(deaf, ""), '$'), 100'000);
  for (const Descriptor& socket : idle) ASSERT_EQ(Talk(socket, "PING\n"), "+PONG\r\n");
}

TEST_F(Takeover, TheSuccessorHasItsOwnLeasesAtTheOldRateBeforeItServes) {
  deployment.Do({"next", "orders", "-n", "3000000"});
  deployment.Next("events");
  ASSERT_NO_FATAL_FAILURE(Replace());
  deployment.allocators[0].process.Kill();
  deployment.Do({"next", "orders", "-n", "6000000"});
  deployment.Do({"next", "events"});
}

TEST_F(Takeover, ASuccessorThatCannotLeaseExitsAndTheOldAgentServesOn) {
  deployment.Next("orders");
  deployment.allocators[0].process.Kill();
  EXPECT_TRUE(Exits(Execute(Prepare({"--background"}).command), 1,
                    "the running one serves on: this agent has not been served"));
  EXPECT_EQ(deployment.Next("orders"), 2);
}

TEST_F(Takeover, ASuccessorThatCannotSetItsGroupLeavesTheOldAgentServing) {
  const Words humbled =
      getuid() == 0 ? Words{"setpriv", "--bounding-set", "-chown", "--inh-caps", "-chown"} : Words();
  EXPECT_TRUE(Exits(Execute(humbled + Prepare({"--socket-group", "4242"}).command), 1, "must belong"));
  EXPECT_TRUE(current->IsRunning());
  EXPECT_EQ(deployment.Next("orders"), 1);
}

TEST_F(Takeover, ASuccessorNamesWhatItCannotPreload) {
  deployment.Do({"sequence", "create", "last", "--max", "1"});
  deployment.Next("last");
  ASSERT_NO_FATAL_FAILURE(Replace({"--preload", "last,ordrs"}));
  EXPECT_TRUE(Exits(deployment.Try({"wait", "--timeout", "1s"}), 1, "EXHAUSTED"));
  EXPECT_TRUE(Eventually([&] { return Has(current->Log(), R"(--preload: there is no sequence "ordrs")"); }));
}

TEST_F(Takeover, AnotherVersionOfTheHandOverIsNamed) {
  const Path socket = directory / "takeover.sock";
  const Descriptor listener(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  socket.native().copy(address.sun_path, sizeof(address.sun_path) - 1);
  std::filesystem::remove(socket);
  ASSERT_EQ(bind(listener.number(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
  ASSERT_EQ(listen(listener.number(), 1), 0);
  Process& next = Prepare();
  next.Start();
  Channel channel =
      Must(Channel::Over(Descriptor(accept4(listener.number(), nullptr, nullptr, SOCK_CLOEXEC))));
  Must(channel.Send(TakeoverOffer{.version = kHandOverVersion + 1}));
  EXPECT_EQ(next.Wait(), 1);
  EXPECT_TRUE(Has(next.Log(), "by version 2, and this one by version 1"));
}

// The test plays one side, and dies or hangs after each message in turn.
TEST_F(Takeover, WhereverTheSuccessorFailsTheOldAgentServesOn) {
  std::int64_t last = 0;
  for (int steps = 0; steps <= 2; ++steps) {
    const std::string word = Contents(directory / "agent.recall");
    {
      Channel channel = Must(Channel::Over(Connect("takeover.sock")));
      ASSERT_FALSE(Must(channel.Receive<TakeoverOffer>()).message.busy);
      EXPECT_TRUE(Must(Must(Channel::Over(Connect("takeover.sock"))).Receive<TakeoverOffer>()).message.busy);
      if (steps >= 1) Must(channel.Send(Proceed()));
      if (steps >= 1) Must(channel.Receive<PassedListeners>());
      if (steps >= 2) current->Signal(SIGSTOP);  // So that it finds the word and the death together.
      if (steps >= 2) Must(channel.Send(Proceed()));
    }
    current->Signal(SIGCONT);
    EXPECT_EQ(deployment.Next("orders"), ++last);
    ASSERT_TRUE(Eventually([&] {
      return std::ranges::count_if(Lines(current->Log()),
                                   [](auto& line) { return Has(line, "takeover failed"); }) > steps;
    }));
    EXPECT_EQ(deployment.Next("orders"), ++last);
    EXPECT_EQ(Contents(directory / "agent.recall") != word, steps >= 1);
  }
  ASSERT_NO_FATAL_FAILURE(Replace());
}

// A preloaded library kills one of them just before its Nth call on the channel, for each N that a takeover
// has.
TEST_F(Takeover, KillingEitherSideAtAnyStepRepeatsNothingAndOneServesOnOrARestartDoes) {
  Load load(deployment, 100, 2ms);
  for (const bool doom_old : {false, true}) {
    int step = 1;
    for (;; ++step) {
      const Words doomed{"env", "LD_PRELOAD=" + BuildPath("tests/libdie_at_step.so").string(),
                         "ASAN_OPTIONS=verify_asan_link_order=0", fmt::format("DIE_AT_STEP={}", step)};
      Process& old = Prepare();
      Process& next = Prepare();
      Process& victim = doom_old ? old : next;
      victim.command = doomed + victim.command;
      current->Kill();
      old.Start();
      ASSERT_TRUE(Eventually([&] { return Has(old.Log(), "is serving"); }) && load.AwaitProgress());
      const std::string word = Contents(directory / "agent.recall");
      next.Start();
      ASSERT_TRUE(Eventually([&] { return !victim.IsRunning() || Has(next.Log(), "is serving"); }));
      const bool killed = (doom_old || !victim.IsRunning()) && victim.Wait() == 128 + SIGKILL;
      // A supervisor restarts the agent that ended, if no other is left.
      Process& survivor = killed && !doom_old ? old : next;
      ASSERT_TRUE(Eventually([&] {
        survivor.Start();
        return deployment.Try({"next", "orders"}).status == 0;
      })) << survivor.Log();
      ASSERT_TRUE(load.AwaitProgress());
      // No cursor may keep a run from an agent that is gone.
      EXPECT_TRUE(!doom_old || Eventually([&] { return Contents(directory / "agent.recall") != word; }))
          << step;
      if (!killed) old.Wait();
      current = &survivor;
      if (!killed) break;
    }
    EXPECT_GE(step, 8);
  }
  ExpectUniqueAndRising(load);
}

TEST_F(Takeover, AReplacedPodThatIsRestartedDoesNotTakeTheSocketsBack) {
  ASSERT_NO_FATAL_FAILURE(Replace({"--pod", "old"}));
  Process& old = *current;
  ASSERT_NO_FATAL_FAILURE(Replace({"--pod", "new"}));
  old.Start();
  ASSERT_TRUE(Eventually([&] { return Has(old.Log(), "will serve only if no agent does"); }));
  EXPECT_EQ(deployment.Next("orders"), 1);
  EXPECT_FALSE(Has(current->Log(), "handing over"));

  current->Kill();  // Then it does serve, until the new pod is back.
  EXPECT_GT(deployment.Next("orders"), 1);
  current->Start();
  EXPECT_EQ(old.Wait(), 0);
  old.Start();
  ASSERT_TRUE(Eventually([&] { return Lines(old.Log()).back().ends_with("no agent does"); }));
  EXPECT_EQ(old.Stop(), 0);
  EXPECT_GT(deployment.Next("orders"), 2'000'000);
}

TEST_F(Takeover, TellsSystemdOfTheNewMainProcessAndStartsPlainlyWithNoAgent) {
  const Descriptor manager(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  (deployment.home / "notify").native().copy(address.sun_path, sizeof(address.sun_path) - 1);
  ASSERT_EQ(bind(manager.number(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
  Process reload(
      Words{"env", std::string("NOTIFY_SOCKET=") + address.sun_path} + Prepare({"--background"}).command,
      deployment.home / "reload.log");
  reload.Start();
  const std::string notice = ReceiveUntil(manager, "READY=1");
  const auto main_process = static_cast<pid_t>(ToInteger(Split(notice, '\n')[0].substr(8)).value());
  // systemd gives a main process time to stop only if it is not another's child by now.
  EXPECT_FALSE(
      Has(Contents(fmt::format("/proc/{}/status", main_process)), fmt::format("PPid:\t{}\n", reload.pid())));
  ASSERT_EQ(reload.Wait(), 0) << reload.Log();
  EXPECT_EQ(current->Wait(), 0);
  EXPECT_EQ(deployment.Next("orders"), 1);
  kill(main_process, SIGTERM);
  EXPECT_TRUE(Has(ReceiveUntil(manager, "STOPPING=1"), "STOPPING"));
  ASSERT_TRUE(Eventually([&] { return !Exists(deployment.Socket()); }));
  Prepare().Start();
  EXPECT_GT(deployment.Next("orders"), 1);
}

TEST_F(Takeover, OnlyTheSameUserMay) {
  EXPECT_EQ(std::filesystem::status(directory / "takeover.sock").permissions(), std::filesystem::perms(0600));
  if (getuid() != 0) GTEST_SKIP() << "only root can be another user, to get past the socket's mode";
  for (const Path& path : {deployment.home.path(), directory / "takeover.sock"})
    std::filesystem::permissions(path, std::filesystem::perms(0777));
  EXPECT_EQ(
      MustExecute(
          {"setpriv", "--reuid", "65534", "/usr/bin/python3", "-c",
           "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); print(s.recv(99))",
           directory / "takeover.sock"}),
      "b''\n");
  EXPECT_TRUE(Eventually([&] { return Has(current->Log(), "only the same user may take over"); }));
}

}  // namespace
}  // namespace idlease::test
