// What callers can make an allocator hold, whatever they announce, send or leave unread.
#include <poll.h>
#include <sys/socket.h>

#include "tests/integration/expectations.h"
#include "tests/support/admin.h"

namespace idlease::test {
namespace {

class ApiMemory : public testing::Test {
 protected:
  ApiMemory() { deployment.CreateSequences(); }

  std::string Head(const std::string& role, std::string_view path, std::size_t length) const {
    return fmt::format("POST {} HTTP/1.1\r\nAuthorization: Bearer {}\r\nContent-Length: {}\r\n\r\n", path,
                       Must(ReadSecretFile(deployment.Secret(role + ".token"))), length);
  }

  Descriptor Connect() const { return ConnectLoopback(deployment.allocators[0].port); }

  // Each of `count` new callers sends `bytes`, and stays.
  void Send(int count, std::string_view bytes) {
    for (int i = 0; i < count; ++i) SendAll(callers.emplace_back(Connect()), bytes);
  }

  std::string Exchange(const std::string& body) const {
    const Descriptor socket = Connect();
    SendAll(socket, Head("agent", "/v1/exchange", body.size()) + body);
    return ReceiveUntil(socket, "}}\n");
  }

  void ExpectServing() {
    ASSERT_TRUE(allocator.IsRunning()) << allocator.Log();
    EXPECT_TRUE(Exits(deployment.Try({"sequence", "list"}), 0));
    EXPECT_TRUE(Exits(deployment.Try({"next", "orders"}), 0));
  }

  Deployment deployment;
  Process& allocator = deployment.allocators[0].process;
  std::vector<Descriptor> callers;
};

TEST_F(ApiMemory, ABodyThatIsOnlyAnnouncedTakesNone) {
  allocator.CapMemory(16 * kMiB);
  Send(100, Head("agent", "/v1/exchange", 16'000'000) + std::string(1'000, ' '));
  Send(2, Head("admin", "/v1/recover", 900'000'000) + std::string(1'000, ' '));
  ExpectServing();
}

TEST_F(ApiMemory, UnfinishedBodiesShareATotalAndLeaveRoomForLeases) {
  allocator.CapMemory(192 * kMiB);
  Send(1'000, Head("viewer", "/v1/status", 250'000) + std::string(249'000, ' '));
  Send(20, Head("agent", "/v1/exchange", 16'000'000) + std::string(15 * kMiB, ' '));
  const std::string large = std::string(kMiB, ' ') + "{}";
  EXPECT_TRUE(Has(Exchange(large), "unfinished requests and unread replies"));
  ExpectServing();
  callers.clear();
  EXPECT_TRUE(Eventually([&] { return Has(Exchange(large), "agent: expected an object"); }));
}

TEST_F(ApiMemory, ManySmallHeadersOrFieldsTakeNoMoreThanTheirBytes) {
  allocator.CapMemory(48 * kMiB);
  std::string headers = "GET /healthz HTTP/1.1\r\n";
  std::string path = "/v1/status?";
  for (int i = 0; i < 1'500; ++i) {
    headers += "a:\r\n";
    path += fmt::format("{}&", i);
  }
  Send(500, headers + "\r\n" + headers);
  Send(500, Head("viewer", path, 2));
  ExpectServing();
}

TEST_F(ApiMemory, JsonThatWouldSwellWhenParsedIsRefused) {
  allocator.CapMemory(384 * kMiB);
  const auto asks = [](std::string_view element, std::size_t count) {
    std::string body = R"({"agent":{"name":"a","host":"a","instance":"a","version":"a","datacenter":0},)"
                       R"("time":"0","changes":"0","asks":[)";
    for (std::size_t i = 0; i < count; ++i) body.append(element).push_back(',');
    return body + "0]}";
  };
  EXPECT_TRUE(Has(Exchange(asks("0", 8'000'000)), "JSON values"));
  EXPECT_TRUE(Has(Exchange(asks(R"({"sequence":""})", 1'000'000)), "JSON values"));
  EXPECT_TRUE(Has(Exchange(asks(R"({"sequence":""})", 499'000)), "asks: expected an object"));
  ExpectServing();
}

TEST_F(ApiMemory, WhatAgentsReportIsRememberedWithinATotal) {
  allocator.CapMemory(320 * kMiB);
  Admin admin(deployment);
  idlease::Exchange exchange{.agent = {"a", "a", "a", "a"}, .report = Report()};
  exchange.report->holdings.assign(70'000, {.sequence = "orders", .version = {.epoch = 1}, .held = 1});
  for (int i = 0; i < 100; ++i) {
    exchange.agent.instance = std::to_string(i);
    Must(admin.Call(exchange));
  }
  ExpectServing();
}

class LargeReplies : public ApiMemory {
 protected:
  // The list of agents then has about 5 MB, which is more than the kernel takes off the allocator's hands.
  LargeReplies() {
    Admin admin(deployment);
    for (int i = 0; i < 8'000; ++i) {
      const std::string label = fmt::format("{:0128}", i);
      Must(admin.Call(idlease::Exchange{.agent = {label, label, label, label}}));
    }
    allocator.CapMemory(256 * kMiB);
  }

  const std::string request = Head("viewer", "/v1/agents", 0);
};

TEST_F(LargeReplies, ThatNobodyReadsShareATotal) {
  Send(80, request);
  for (const Descriptor& caller : callers) {
    pollfd reply{.fd = caller.number(), .events = POLLIN, .revents = 0};
    ASSERT_EQ(poll(&reply, 1, 60'000), 1);
  }
  // Which callers are refused depends on timing, since a reply that goes unread gives its room back in the
  // end.
  const auto refused = [](const Descriptor& caller) {
    std::string status(12, ' ');
    return recv(caller.number(), status.data(), status.size(), MSG_PEEK) > 0 && status == "HTTP/1.1 503";
  };
  EXPECT_TRUE(std::ranges::any_of(callers, refused));
  ExpectServing();
}

TEST_F(LargeReplies, AreNotKeptForIdleConnections) {
  for (int i = 0; i < 60; ++i) {
    Send(1, request);
    ASSERT_TRUE(ReceiveUntil(callers.back(), "}\n").starts_with("HTTP/1.1 200")) << i;
  }
  ExpectServing();
}

}  // namespace
}  // namespace idlease::test
