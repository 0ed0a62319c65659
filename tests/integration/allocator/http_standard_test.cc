// What HTTP asks of any server, checked on the agent's and on the allocator's.
#include "tests/integration/expectations.h"

namespace idlease::test {
namespace {

enum class Server { kAgent, kAllocator };

class HttpStandard : public testing::TestWithParam<Server> {
 protected:
  HttpStandard() { deployment.CreateSequences(); }

  bool IsAgent() const { return GetParam() == Server::kAgent; }
  Descriptor Connect() const { return ConnectLoopback(IsAgent() ? port : deployment.allocators[0].port, 5s); }

  // Of a request that takes "{}" for its body.
  std::string Head(std::string_view version) const {
    return fmt::format(
        "POST {} HTTP/{}\r\nAuthorization: Bearer {}\r\nExpect: 100-Continue\r\nContent-Length: 2\r\n\r\n",
        IsAgent() ? "/v1/ids/orders" : "/v1/sequences", version,
        Must(ReadSecretFile(deployment.Secret("viewer.token"))));
  }

  const int port = ReservePort();
  const Deployment deployment{{.agent_options = {"--http-listen", fmt::format("127.0.0.1:{}", port)}}};
};

TEST_P(HttpStandard, HeadGetsTheHeadersOfGetAndNoBody) {
  for (const char* path : {"/healthz", "/v1/nothing"}) {
    const std::string whole = Talk(Connect(), fmt::format("GET {} HTTP/1.1\r\n\r\n", path));
    const std::string head = whole.substr(0, whole.find("\r\n\r\n") + 4);
    EXPECT_EQ(Talk(Connect(), fmt::format("HEAD {0} HTTP/1.1\r\n\r\nGET {0} HTTP/1.1\r\n\r\n", path)),
              head + whole);
  }
}

TEST_P(HttpStandard, ACallerThatExpectsContinueIsToldOnceForEachRequest) {
  const Descriptor caller = Connect();
  for (int i = 0; i < 2; ++i) {
    ASSERT_TRUE(SendAll(caller, Head("1.1")));
    ASSERT_EQ(ReceiveUntil(caller, "\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
    ASSERT_TRUE(SendAll(caller, "{"));
    Talk(Connect(), "GET /healthz HTTP/1.1\r\n\r\n");  // By now it has read that much.
    ASSERT_TRUE(SendAll(caller, "}"));
    EXPECT_TRUE(
        ReceiveUntil(caller, IsAgent() ? fmt::format("\n{}\n", i + 1) : "}\n").starts_with("HTTP/1.1 200"));
  }
  EXPECT_FALSE(Has(Talk(Connect(), Head("1.0")), "100 Continue"));
}

TEST_P(HttpStandard, TheTargetMayBeAWholeUrl) {
  const auto get = [&](std::string_view url) {
    return Talk(Connect(), fmt::format("GET {} HTTP/1.1\r\n\r\n", url));
  };
  for (const char* url : {"http://localhost/healthz", "HTTPS://127.0.0.1:1/healthz?a=b"})
    EXPECT_TRUE(get(url).starts_with("HTTP/1.1 200")) << url;
  for (const char* url : {"ftp://localhost/healthz", "http:///healthz", "http:/healthz", "healthz", "*"})
    EXPECT_TRUE(get(url).starts_with("HTTP/1.1 400")) << url;
}

INSTANTIATE_TEST_SUITE_P(, HttpStandard, testing::Values(Server::kAgent, Server::kAllocator),
                         [](const testing::TestParamInfo<Server>& server) {
                           return server.param == Server::kAgent ? "Agent" : "Allocator";
                         });

}  // namespace
}  // namespace idlease::test
