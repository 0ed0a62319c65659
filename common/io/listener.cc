#include "common/io/listener.h"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>

#include "common/base/limits.h"
#include "common/io/host.h"

namespace idlease {

namespace ip = boost::asio::ip;

namespace {

// Asio needs a protocol only to open a socket, and these are open.
const Socket::protocol_type kAnyProtocol(AF_UNSPEC, 0);

}  // namespace

Socket AdoptSocket(EventLoop& loop, Descriptor connection) {
  Socket socket(loop.context(), kAnyProtocol, connection.Release());
  socket.non_blocking(true);
  return socket;
}

Listener::Listener(EventLoop& loop) : loop_(loop), limit_(RaiseConnectionLimit()) {}

Result<int> Listener::Listen(const Socket::endpoint_type& endpoint, std::string_view name, Service service) {
  Door& listener = doors_.emplace_back(Door{decltype(Door::acceptor)(loop_.context()), std::move(service)});
  try {
    listener.acceptor.open(endpoint.protocol());
    listener.acceptor.set_option(Socket::reuse_address(true));
    if (endpoint.protocol().family() != AF_UNIX) {  // Connections inherit these.
      listener.acceptor.set_option(ip::tcp::no_delay(true));
      listener.acceptor.set_option(Socket::keep_alive(true));
    }
    listener.acceptor.bind(endpoint);
    listener.acceptor.listen();
  } catch (const boost::system::system_error& error) {
    doors_.pop_back();
    return Fail(ErrorCode::kRefused, "cannot listen on {}: {}", name, error.code().message());
  }
  Accept(listener);
  return listener.acceptor.native_handle();
}

Result<int> Listener::Listen(const Path& path, Service service) {
  return Listen(boost::asio::local::stream_protocol::endpoint(path.string()), path.string(),
                std::move(service));
}

Result<int> Listener::Listen(const Address& address, Service service) {
  return Listen(ip::tcp::endpoint(ip::make_address(address.host), address.port), address.Text(),
                std::move(service));
}

void Listener::Adopt(Descriptor listener, Service service) {
  Accept(doors_.emplace_back(Door{{loop_.context(), kAnyProtocol, listener.Release()}, std::move(service)}));
}

void Listener::Close() {
  for (Door& listener : doors_) {
    // If a successor has it too, merely closing it would leave it in this process's epoll set.
    if (listener.acceptor.is_open()) const Descriptor closed(listener.acceptor.release());
  }
}

void Listener::Accept(Door& listener) {
  listener.acceptor.async_accept([this, &listener](boost::system::error_code error, Socket socket) {
    if (error) {  // Closed, or out of descriptors or memory: trying again at once would spin.
      if (listener.acceptor.is_open()) loop_.After(kAcceptRetry, [this, &listener] { Accept(listener); });
      return;
    }
    socket.non_blocking(true);
    if (static_cast<std::size_t>(seats_.use_count()) <= limit_) {
      listener.service.serve(std::move(socket), seats_);
    } else {
      const std::string refusal = listener.service.refusal(Fail(
          ErrorCode::kUnavailable,
          "too many connections (the limit is {}); close some, or raise the limit on open files", limit_));
      socket.write_some(boost::asio::buffer(refusal), error);
    }
    Accept(listener);
  });
}

}  // namespace idlease
