// The agent's HTTP front end.
#include "common/io/unix_socket.h"
#include "tests/integration/expectations.h"

namespace idlease::test {
namespace {

class AgentHttp : public testing::Test {
 protected:
  AgentHttp() { deployment.CreateSequences(); }

  // The body, a space and the status.
  std::string Get(const std::string& target, const Words& options = {}) const {
    return Curl("http://localhost" + target, Words{"--unix-socket", socket} + options);
  }

  Deployment deployment;
  const Path socket = deployment.agents[0].directory / "http.sock";
  const Words json{"-H", "Accept: text/html, Application/JSON"};
};

TEST_F(AgentHttp, GivesIdsAsTextAndJson) {
  EXPECT_EQ(Get("/v1/ids/orders"), "1\n 200");
  EXPECT_EQ(Get("/v1/ids/orders?count=2", {"-X", "POST"}), "2\n3\n 200");
  EXPECT_EQ(Get("/v1/ids/orders?count=2&_=17", json + Words{"--data", "{}"}),
            "{\"ids\":[\"4\",\"5\"]}\n 200");
  EXPECT_TRUE(Has(Get("/v1/ids/orders", {"-i"}), "Cache-Control: no-store"));
  EXPECT_TRUE(Get("/v1/ids/orders?count=100000").ends_with("\n100005\n100006\n 200"));
  EXPECT_EQ(std::filesystem::status(socket).permissions(), std::filesystem::perms(0660));
}

TEST_F(AgentHttp, JsonCarriesAnyAlphabet) {
  deployment.Do({"sequence", "create", "odd", "--kind", "code", "--alphabet", R"("\)", "--length", "1"});
  const std::string reply = Get("/v1/ids/odd?count=2", json);
  EXPECT_TRUE(reply == R"({"ids":["\"","\\"]})"
                       "\n 200" ||
              reply == R"({"ids":["\\","\""]})"
                       "\n 200")
      << reply;
}

TEST_F(AgentHttp, AnswersLeafsRoutesWithABareDecimal) {
  EXPECT_EQ(Get("/api/segment/get/orders", json), "1 200");
  const std::string reply = Get("/api/snowflake/get/events");
  EXPECT_GT(ToInteger(Split(reply, ' ')[0]), kJsSafeMax) << reply;
  EXPECT_TRUE(Get("/api/segment/get/ordrs").ends_with(" 404"));
}

TEST_F(AgentHttp, KeepsTheConnectionThroughAPipelineAndRefusals) {
  const std::string get = "GET /v1/ids/orders HTTP/1.1\r\n\r\n";
  const std::string replies =
      Talk(socket, get + get + "GET /v1/ids/ordrs HTTP/1.1\r\n\r\n" +
                       "POST /v1/ids/orders HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n" +
                       "GET /v1/ids/orders HTTP/1.0\r\nConnection: keep-alive\r\n\r\n" +
                       "GET /v1/ids/orders HTTP/1.0\r\n\r\n" + get);
  for (const char* part : {"\r\n\r\n2\nHTTP/1.1 404", "\r\n\r\n3\n", "keep-alive\r\n\r\n4\n"})
    EXPECT_TRUE(Has(replies, part));
  EXPECT_TRUE(replies.ends_with("Connection: close\r\n\r\n5\n")) << replies;
  EXPECT_EQ(deployment.Next("orders"), 6);
}

TEST_F(AgentHttp, ARequestMayComeOneByteAtATime) {
  const Descriptor slow = Must(ConnectUnix(socket, 30s));
  for (const char byte : std::string_view("POST /v1/ids/orders HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}")) {
    ASSERT_EQ(Talk(deployment.Socket(), "PING\n"), "+PONG\r\n");
    ASSERT_TRUE(SendAll(slow, {&byte, 1}));
  }
  EXPECT_TRUE(ReceiveUntil(slow, "\r\n\r\n1\n").starts_with("HTTP/1.1 200 OK"));
}

TEST_F(AgentHttp, BadInputNamesItsCauseAndCostsNoId) {
  for (const char* count : {"0", "-1", "abc", "", "100001", "1000000000000000000"})
    EXPECT_TRUE(Refuses(Get(fmt::format("/v1/ids/orders?count={}", count)), 400, "BADCOUNT the count"));
  EXPECT_TRUE(Refuses(Get("/v1/ids/orders?cuont=2"), 400, "\"cuont\" does not belong"));
  EXPECT_TRUE(Refuses(Get("/v1/ids/orders?count=2&count=3"), 400, "one count"));
  EXPECT_TRUE(Refuses(Get("/v1/ids/orders", {"--data", "count=2"}), 400, "goes in the query"));
  EXPECT_TRUE(Refuses(Get("/v1/ids/orders", {"-X", "PUT"}), 405, "GET or POST"));
  EXPECT_TRUE(Refuses(Get("/v1/ids/orders", {"--head"}), 405, "Allow: GET, POST"));
  EXPECT_TRUE(Refuses(Get("/v1/ids/%0d%0ax", json), 404, R"("code":"no_sequence")"));
  EXPECT_TRUE(Refuses(Get("/v1/id/orders"), 404, "/v1/ids/NAME"));
  EXPECT_TRUE(Refuses(Get("/v1/ids/orders", {"-H", "Long: " + std::string(kMaxFrameBytes, 'a')}), 413,
                      "16384 bytes"));
  for (const char* bytes : {"LPOP orders\r\n", "GET /v1/ids/orders HTTP/1.1\n\n",
                            "GET /v1/ids/orders HTTP/1.1\r\nA: b\r\n c\r\n\r\n",
                            "GET /v1/ids/orders HTTP/1.1\r\nContent-Length: x\r\n\r\n"}) {
    EXPECT_TRUE(Has(Talk(socket, bytes), "not valid HTTP"));
  }
  EXPECT_EQ(deployment.Next("orders"), 1);
}

TEST_F(AgentHttp, EachRefusalHasItsStatus) {
  deployment.Do({"sequence", "create", "one", "--max", "1"});
  deployment.Do({"sequence", "create", "slow", "--max-rate", "5"});
  deployment.Do({"sequence", "pause", "events"});
  EXPECT_EQ(Get("/v1/ids/one"), "1\n 200");
  EXPECT_TRUE(Refuses(Get("/v1/ids/one"), 410, "EXHAUSTED"));
  EXPECT_TRUE(Refuses(Get("/v1/ids/slow?count=6"), 429, "THROTTLED"));
  EXPECT_TRUE(Refuses(Get("/v1/ids/events"), 503, "PAUSED"));
  deployment.allocators[0].process.Kill();
  EXPECT_TRUE(Refuses(Get("/v1/ids/orders"), 503, "UNAVAILABLE"));
}

TEST_F(AgentHttp, IsAliveWithoutAnAllocatorAndReadyOnlyWithItsPreloads) {
  Process& agent = deployment.agents[0].process;
  agent.command = agent.command + Words{"--preload", "orders,later,uuid7"};
  agent.Restart();
  ASSERT_TRUE(Eventually(
      [&] { return Has(deployment.Try({"wait", "--timeout", "0s"}).err, "no sequence \"later\""); }));
  EXPECT_TRUE(Refuses(Get("/readyz"), 503, "no sequence \"later\""));
  deployment.Do({"sequence", "create", "later"});
  deployment.Do({"wait"});
  deployment.allocators[0].process.Kill();
  EXPECT_EQ(Get("/readyz"), "ok\n 200");
  agent.Restart();
  ASSERT_TRUE(Eventually([&] { return deployment.Try({"next", "uuid4"}).status == 0; }));
  EXPECT_EQ(Get("/healthz"), "ok\n 200");
  EXPECT_TRUE(Refuses(Get("/readyz"), 503, "not been served"));
}

}  // namespace
}  // namespace idlease::test
