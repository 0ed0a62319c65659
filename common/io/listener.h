#pragma once

#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <functional>
#include <list>
#include <memory>
#include <string>

#include "common/io/address.h"
#include "common/io/event_loop.h"
#include "common/io/files.h"

namespace idlease {

// Over TCP or a Unix socket. Naming the executor spares each operation a virtual call.
using Socket = boost::asio::basic_stream_socket<boost::asio::generic::stream_protocol,
                                                boost::asio::io_context::executor_type>;

// A connection that another process accepted.
Socket AdoptSocket(EventLoop& loop, Descriptor connection);

// Accepts connections at any number of addresses, up to the process's limit. Past it, a caller is told so and
// disconnected.
class Listener {
 public:
  // A connection counts toward the limit for as long as it keeps its seat.
  using Seat = std::shared_ptr<void>;

  struct Service {
    std::function<void(Socket, Seat)> serve;
    std::function<std::string(const Failure&)> refusal;  // Writes a failure in the service's protocol.
  };

  explicit Listener(EventLoop& loop);

  // These return the listener's descriptor. `address` is from ParseListenAddress.
  Result<int> Listen(const Path& path, Service service);
  Result<int> Listen(const Address& address, Service service);
  // One that another process made.
  void Adopt(Descriptor listener, Service service);
  void Close();

  Seat TakeSeat() const { return seats_; }

 private:
  struct Door {
    boost::asio::basic_socket_acceptor<Socket::protocol_type, Socket::executor_type> acceptor;
    Service service;
  };

  Result<int> Listen(const Socket::endpoint_type& endpoint, std::string_view name, Service service);
  void Accept(Door& listener);

  EventLoop& loop_;
  std::size_t limit_;
  std::list<Door> doors_;
  Seat seats_ = std::make_shared<int>();
};

}  // namespace idlease
