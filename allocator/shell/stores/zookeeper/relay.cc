#include "allocator/shell/stores/zookeeper/relay.h"

#include <array>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/error.hpp>
#include <boost/asio/write.hpp>
#include <mutex>
#include <thread>

#include "common/api/exchange.h"
#include "common/base/text.h"
#include "common/io/stream.h"

namespace idlease {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using Status = Stream::Status;

constexpr const char* kLoopback = "127.0.0.1";

// One end of a socket, by getsockname or getpeername. Empty unless it is an IPv4 socket that has that end.
std::optional<tcp::endpoint> EndOf(int socket, decltype(getsockname) ask) {
  tcp::endpoint end;
  auto size = static_cast<socklen_t>(end.capacity());
  if (ask(socket, end.data(), &size) != 0 || end.data()->sa_family != AF_INET) return std::nullopt;
  return end;
}

// TCP has no peer credentials, so this looks for the other end among this process's descriptors.
Result<bool> IsFromThisProcess(int accepted) {
  const std::optional<tcp::endpoint> here = EndOf(accepted, getsockname);
  const std::optional<tcp::endpoint> there = EndOf(accepted, getpeername);
  if (!here || !there) return false;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc/self/fd", error), end; entry != end;
       entry.increment(error)) {
    const auto own = static_cast<int>(ToInteger(entry->path().filename().native()).value_or(-1));
    if (EndOf(own, getsockname) == there && EndOf(own, getpeername) == here) return true;
  }
  if (error) return Fail(ErrorCode::kUnavailable, "cannot read /proc/self/fd: {}", error.message());
  return false;
}

bool IsHangUp(Status status) {
  return status == asio::error::eof || status == asio::error::connection_reset ||
         status == asio::error::broken_pipe || status == asio::ssl::error::stream_truncated;
}

}  // namespace

// Between Start and Stop, all but `progress_` and the constants belong to its thread.
class Relay::Carrier {
 public:
  explicit Carrier(Route route) : route_(std::move(route)) {}
  ~Carrier() { Stop(); }

  Result<void> Start() {
    const Listener::Service service{
        [this](Socket socket, const Listener::Seat&) { Admit(std::move(socket)); },
        [](const Failure&) { return ""; }};
    port_ = EndOf(TRY(listener_.Listen(Address{kLoopback, 0}, service)), getsockname)->port();
    thread_ = std::thread([this] { loop_.RunUntil([this] { return stopped_; }); });
    return {};
  }

  void Stop() {
    if (!thread_.joinable()) return;
    loop_.Post([this] { stopped_ = true; });
    thread_.join();
    server_.socket().close();
    if (caller_) caller_->socket().close();
  }

  const Route& route() const { return route_; }
  std::uint16_t port() const { return port_; }

  Progress CurrentProgress() const {
    const std::lock_guard lock(mutex_);
    return progress_;
  }

 private:
  using Buffer = std::array<char, 64 * kKiB>;

  // The next step runs unless this one failed.
  auto Then(void (Carrier::*step)()) {
    return [this, step](Status status) { status ? End(status) : (this->*step)(); };
  }

  void Admit(Socket socket) {
    if (caller_) return;
    const Result<bool> own = IsFromThisProcess(socket.native_handle());
    if (!own) return Record({.failure = own.error().message});
    if (!*own) return;
    caller_.emplace(std::move(socket));
    Status status;
    const tcp::endpoint endpoint(asio::ip::make_address(route_.ip, status), route_.server.port);
    status ? End(status) : server_.socket().async_connect(endpoint, Then(&Carrier::Secure));
  }

  void Secure() {
    Status ignored;
    server_.socket().set_option(tcp::no_delay(true), ignored);  // NOLINT(bugprone-unused-return-value)
    if (!route_.tls) return Carry();
    Record({Stage::kShakingHands});
    server_.Connect(route_.tls, route_.server.host, Then(&Carrier::Carry));
  }

  void Carry() {
    Record({Stage::kCarrying});
    Pump(*caller_, server_, requests_);
    Pump(server_, *caller_, replies_);
  }

  // Only the way back from the server ends the connection, so that the server's last words get through.
  void Pump(Stream& from, Stream& to, Buffer& buffer) {
    from.async_read_some(asio::buffer(buffer), [this, &from, &to, &buffer](Status read, std::size_t size) {
      if (read) return &from == &server_ ? End(read) : void();
      asio::async_write(to, asio::buffer(buffer, size),
                        [this, &from, &to, &buffer](Status written, std::size_t) {
                          if (!written) Pump(from, to, buffer);
                        });
    });
  }

  void End(Status status) {
    const bool hung_up = IsHangUp(status);
    Record({CurrentProgress().stage, hung_up, hung_up ? "" : server_.Explain(status)});
    caller_->socket().shutdown(Socket::shutdown_send, status);  // NOLINT(bugprone-unused-return-value)
  }

  void Record(Progress progress) {
    const std::lock_guard lock(mutex_);
    progress_ = std::move(progress);
  }

  const Route route_;
  EventLoop loop_;
  Listener listener_{loop_};
  std::uint16_t port_ = 0;
  std::optional<Stream> caller_;
  Stream server_{Socket(loop_.context())};
  Buffer requests_;
  Buffer replies_;
  bool stopped_ = false;
  mutable std::mutex mutex_;
  Progress progress_;
  std::thread thread_;
};

Result<std::shared_ptr<Relay>> Relay::Start(Route route) try {
  auto relay = std::make_shared<Relay>(std::move(route));
  if (const Result<void> started = relay->carrier_->Start(); !started)
    return Failure{ErrorCode::kUnavailable, started.error().message};
  return relay;
} catch (const std::runtime_error& error) {  // Out of descriptors or threads.
  return Fail(ErrorCode::kUnavailable, "cannot start a connection: {}", error.what());
}

Relay::Relay(Route route) : carrier_(std::make_unique<Carrier>(std::move(route))) {}
Relay::~Relay() = default;

Address Relay::Entrance() const { return {kLoopback, carrier_->port()}; }
Relay::Progress Relay::CurrentProgress() const { return carrier_->CurrentProgress(); }

bool Relay::ShowsCertificate() const {
  const TlsContext& tls = carrier_->route().tls;
  return tls && SSL_CTX_get0_certificate(tls->native_handle()) != nullptr;
}

void Relay::Cut() { carrier_->Stop(); }

}  // namespace idlease
