#pragma once

#include <boost/asio/any_completion_handler.hpp>
#include <boost/beast/core/buffers_range.hpp>
#include <boost/container/static_vector.hpp>
#include <memory>

#include "common/io/listener.h"
#include "common/io/tls.h"

namespace idlease {

// A socket, with or without TLS, as one type of stream. Beast is then compiled for one, and OpenSSL's stream
// in one file.
class Stream {
 public:
  using Status = boost::system::error_code;
  using Handler = boost::asio::any_completion_handler<void(Status, std::size_t)>;

  explicit Stream(Socket socket);
  ~Stream();

  Socket& socket() { return socket_; }

  // As a server, or as a client that checks the certificate for `host`.
  void Accept(const TlsContext& context, std::function<void(Status)> done);
  void Connect(const TlsContext& context, const std::string& host, std::function<void(Status)> done);
  // The failure in words, with what was wrong with a certificate.
  std::string Explain(Status status) const;

  // NOLINTBEGIN(readability-identifier-naming): these make it a stream to Asio.
  using executor_type = Socket::executor_type;
  executor_type get_executor() { return socket_.get_executor(); }

  template <typename Buffers>
  void async_read_some(const Buffers& buffers, Handler done) {
    Read(*boost::asio::buffer_sequence_begin(buffers), std::move(done));
  }

  template <typename Buffers>
  void async_write_some(const Buffers& buffers, Handler done) {
    Pieces pieces;
    for (const boost::asio::const_buffer piece : boost::beast::buffers_range_ref(buffers)) {
      if (pieces.size() < pieces.capacity()) pieces.push_back(piece);
    }
    Write(pieces, std::move(done));
  }
  // NOLINTEND(readability-identifier-naming)

 private:
  using Pieces = boost::container::static_vector<boost::asio::const_buffer, 16>;
  struct Secured;

  void Read(boost::asio::mutable_buffer buffer, Handler done);
  void Write(const Pieces& pieces, Handler done);

  Socket socket_;
  std::unique_ptr<Secured> secured_;
};

}  // namespace idlease
