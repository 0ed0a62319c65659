// Callers that leave, or only stop sending, while the agent is still making their IDs.
#include <sys/socket.h>

#include "common/io/unix_socket.h"
#include "tests/integration/expectations.h"

namespace idlease::test {
namespace {

struct Route {
  bool tcp;
  bool http;
};

class HangUp : public testing::TestWithParam<Route> {
 protected:
  // One worker ID makes 12,800 of these a second.
  HangUp() {
    deployment.Do({"sequence", "create", "slow", "--kind", "snowflake", "--layout", "js-safe"});
    deployment.Next("slow");
  }

  Descriptor Connect() const {
    if (GetParam().tcp) return ConnectLoopback(port);
    return Must(
        ConnectUnix(deployment.agents[0].directory / (GetParam().http ? "http.sock" : "agent.sock"), 30s));
  }

  static std::string Request(int count) {
    return GetParam().http ? fmt::format("GET /v1/ids/slow?count={} HTTP/1.1\r\n\r\n", count)
                           : fmt::format("LPOP slow {}\n", count);
  }

  std::int64_t Issued() const {
    const std::string page =
        Curl("http://x/metrics", {"--unix-socket", deployment.agents[0].directory / "http.sock"});
    constexpr std::string_view kMetric = "idlease_ids_issued_total{sequence=\"slow\"} ";
    return std::stoll(page.substr(page.find(kMetric) + kMetric.size()));
  }

  const int port = ReservePort();
  const Deployment deployment{{.agent_options = {GetParam().http ? "--http-listen" : "--resp-listen",
                                                 fmt::format("127.0.0.1:{}", port)}}};
};

TEST_P(HangUp, WorkForCallersThatHaveGoneStops) {
  std::vector<Descriptor> callers;
  for (int i = 0; i < 300; ++i) ASSERT_TRUE(SendAll(callers.emplace_back(Connect()), Request(100'000)));
  ASSERT_TRUE(Eventually([&] { return Issued() > 1'000; }));
  callers.clear();
  // It has stopped once a batch that takes many ticks is all that the agent issues meanwhile.
  EXPECT_TRUE(Eventually(
      [&] {
        const std::int64_t before = Issued();
        Talk(Connect(), Request(2'000));
        return Issued() - before == 2'000;
      },
      20s));
}

TEST_P(HangUp, ACallerThatHasOnlyFinishedSendingGetsEveryReply) {
  const std::string replies = Talk(Connect(), Request(20'000) + Request(20'000));
  const Words lines = Lines(replies);
  EXPECT_EQ(std::ranges::count_if(lines, [](const std::string& line) { return ToInteger(line).has_value(); }),
            40'000);
  EXPECT_EQ(std::ranges::count(lines, GetParam().http ? "HTTP/1.1 200 OK" : "*20000"), 2);
}

TEST_P(HangUp, ACallerThatHasOnlyFinishedSendingHearsWhyItsBatchFailed) {
  // They keep the batch below from being finished.
  std::vector<Descriptor> rivals;
  for (int i = 0; i < 100; ++i) ASSERT_TRUE(SendAll(rivals.emplace_back(Connect()), Request(100'000)));
  const Descriptor caller = Connect();
  ASSERT_TRUE(SendAll(caller, Request(100'000)));
  shutdown(caller.number(), SHUT_WR);
  std::string reply = GetParam().tcp ? ReceiveUntil(caller, GetParam().http ? "HTTP/1.1" : "*") : "";
  deployment.Do({"sequence", "pause", "slow"});
  reply += ReceiveUntil(caller);
  EXPECT_TRUE(reply.starts_with(GetParam().http  ? "HTTP/1.1 503"
                                : GetParam().tcp ? "*1\r\n-PAUSED"
                                                 : "-PAUSED"))
      << reply;
}

INSTANTIATE_TEST_SUITE_P(
    , HangUp, testing::Values(Route{false, false}, Route{false, true}, Route{true, false}, Route{true, true}),
    [](const testing::TestParamInfo<Route>& route) {
      return fmt::format("{}Over{}", route.param.http ? "Http" : "Resp", route.param.tcp ? "Tcp" : "Unix");
    });

}  // namespace
}  // namespace idlease::test
