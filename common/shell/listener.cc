#include "common/shell/listener.h"

#include "common/core/limits.h"
#include "common/shell/host.h"

namespace idlease {

Listener::Listener(EventLoop& loop, Serve serve, const Refusal& refusal)
    : loop_(loop),
      acceptor_(loop.context()),
      serve_(std::move(serve)),
      limit_(RaiseConnectionLimit()),
      refusal_(refusal(Fail(
          Code::kUnavailable,
          "too many connections (the limit is {}); close some, or raise the limit on open files", limit_))) {}

Result<void> Listener::Listen(const Socket::endpoint_type& endpoint, std::string_view name) {
  try {
    acceptor_.open(endpoint.protocol());
    acceptor_.set_option(Socket::reuse_address(true));
    acceptor_.bind(endpoint);
    acceptor_.listen();
  } catch (const boost::system::system_error& error) {
    return Fail(Code::kRefused, "cannot listen on {}: {}", name, error.code().message());
  }
  Accept();
  return {};
}

void Listener::Accept() {
  acceptor_.async_accept([this](boost::system::error_code error, Socket socket) {
    if (error) {  // Out of descriptors or memory: trying again at once would spin.
      loop_.After(kAcceptRetry, [this] { Accept(); });
      return;
    }
    socket.non_blocking(true);
    if (static_cast<std::size_t>(seats_.use_count()) <= limit_) {
      serve_(std::move(socket), seats_);
    } else {
      socket.write_some(boost::asio::buffer(refusal_), error);
    }
    Accept();
  });
}

}  // namespace idlease
