#include "allocator/shell/stores/zookeeper/server.h"

#include <algorithm>
#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <random>
#include <set>

#include "common/base/text.h"
#include "common/io/host.h"

namespace idlease {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using Stage = Relay::Stage;
using Session = std::shared_ptr<ZooKeeperSession>;

// Asks with `srvr`, the one command that a server allows by default.
Task<bool> SaysItIsNotServing(EventLoop& loop, Route route) {
  const std::shared_ptr<Relay> relay = co_await Relay::Start(std::move(route));
  const Address entrance = relay->Entrance();
  tcp::socket socket(loop.context());
  boost::system::error_code error;
  // NOLINTNEXTLINE(bugprone-unused-return-value): the write then fails too.
  socket.connect({asio::ip::make_address(entrance.host), entrance.port}, error);
  socket.write_some(asio::buffer(std::string_view("srvr")), error);
  if (error) co_return false;
  const auto answer = std::make_shared<std::array<char, 128>>();
  const Future<> answered = Timer(loop, kStoreTimeout);
  socket.async_read_some(asio::buffer(*answer), [answer, answered](auto...) { answered.Set(); });
  co_await answered.Wait();
  co_return std::string_view(answer->data(), answer->size()).find("not currently serving") !=
      std::string::npos;
}

// The C client knows only that it has no session.
Task<std::string> Diagnose(EventLoop& loop, Route route, Relay::Progress progress, Failure failure) {
  if (failure.code == ErrorCode::kRefused) co_return failure.message;
  if (!progress.failure.empty()) {
    const bool alert = progress.failure.contains("alert");
    co_return alert
        ? fmt::format(
              "it refuses this allocator's TLS ({}); check --zookeeper-tls-cert against its ssl.trustStore",
              progress.failure)
        : progress.failure;
  }
  if (progress.stage == Stage::kConnecting)
    co_return "it does not answer; check that its host is up, and any firewall";
  if (!progress.hung_up) co_return failure.message;
  if (progress.stage == Stage::kShakingHands) {
    co_return "it hung up during the TLS handshake; check that this is its secureClientPort, and that it "
              "trusts --zookeeper-tls-cert";
  }
  const Result<bool> idle = co_await Attempt(SaysItIsNotServing(loop, route));
  if (idle && *idle)
    co_return "it is up but has no quorum; check that most servers are up and reach each other";
  co_return route.tls
      ? "it hung up; check that it trusts --zookeeper-tls-cert, and its maxClientCnxns"
      : "it hung up; give --zookeeper-tls-ca if this is its secureClientPort, or else check its "
        "maxClientCnxns";
}

}  // namespace

ZooKeeperServer::ZooKeeperServer(EventLoop& loop, const ZooKeeperAccess& access, const std::string& name)
    : loop_(loop), access_(access), address_(*ParseAddress(name)), resolver_(loop, address_.host) {}

Task<std::vector<Route>> ZooKeeperServer::Routes() {
  const std::vector<std::string> addresses = co_await resolver_.Addresses();
  std::vector<Route> routes;
  routes.reserve(addresses.size());
  for (const std::string& ip : addresses)
    routes.push_back({address_, ip, access_.tls ? access_.tls->Get() : nullptr});
  std::ranges::shuffle(routes, std::mt19937_64(RandomSeed()));
  co_return routes;
}

Task<Session> ZooKeeperServer::Open(Route route) {
  const std::shared_ptr<Relay> relay = co_await Relay::Start(route);
  const Result<Session> session = co_await Attempt(ZooKeeperSession::Open(loop_, relay, access_.credentials));
  if (session) co_return *session;
  const Relay::Progress progress = relay->CurrentProgress();
  const std::string cause = co_await Diagnose(loop_, route, progress, session.error());
  co_return Failure{ErrorCode::kUnavailable, cause};
}

Task<Session> ZooKeeperServer::Open() {
  const std::vector<Route> routes = co_await Routes();
  std::set<std::string> causes;
  for (const Route& route : routes) {
    const Result<Session> session = co_await Attempt(Open(route));
    if (session) co_return *session;
    causes.insert(session.error().message);
  }
  co_return Failure{ErrorCode::kUnavailable, Join({causes.begin(), causes.end()}, ", or ")};
}

}  // namespace idlease
