#include "common/io/stream.h"

#include <boost/asio/ssl/error.hpp>
#include <boost/asio/ssl/stream.hpp>

#include "common/api/status.h"

namespace idlease {

namespace ssl = boost::asio::ssl;

struct Stream::Secured {
  Secured(Socket& socket, const TlsContext& shared) : context(shared), stream(socket, *shared) {}

  TlsContext context;  // A rotation may replace it meanwhile.
  ssl::stream<Socket&> stream;
};

namespace {

// All runs on one thread, so a handler's own executor and allocator need not be asked for.
auto Plainly(Stream::Handler handler) {
  return [handler = std::move(handler)](Stream::Status status, std::size_t size) mutable {
    handler(status, size);
  };
}

}  // namespace

Stream::Stream(Socket socket) : socket_(std::move(socket)) {}
Stream::~Stream() = default;

void Stream::Accept(const TlsContext& context, std::function<void(Status)> done) {
  secured_ = std::make_unique<Secured>(socket_, context);
  secured_->stream.async_handshake(ssl::stream_base::server, std::move(done));
}

void Stream::Connect(const TlsContext& context, const std::string& host, std::function<void(Status)> done) {
  secured_ = std::make_unique<Secured>(socket_, context);
  SSL* const handle = secured_->stream.native_handle();
  // An address is checked against the certificate's addresses, and is not sent as a server name.
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(handle), host.c_str()) != 1)
    CHECK(SSL_set1_host(handle, host.c_str()) == 1 && SSL_set_tlsext_host_name(handle, host.c_str()) == 1);
  secured_->stream.async_handshake(ssl::stream_base::client, std::move(done));
}

std::string Stream::Explain(Status status) const {
  const long verdict = secured_ ? SSL_get_verify_result(secured_->stream.native_handle()) : X509_V_OK;
  const bool plain = status.category() == boost::asio::error::get_ssl_category() &&
                     ERR_GET_REASON(static_cast<unsigned long>(status.value())) == SSL_R_WRONG_VERSION_NUMBER;
  if (verdict == X509_V_OK) return plain ? "it does not speak TLS" : status.message();
  return fmt::format("its certificate is refused: {}", X509_verify_cert_error_string(verdict));
}

void Stream::Read(boost::asio::mutable_buffer buffer, Handler done) {
  secured_ ? secured_->stream.async_read_some(buffer, Plainly(std::move(done)))
           : socket_.async_read_some(buffer, Plainly(std::move(done)));
}

void Stream::Write(const Pieces& pieces, Handler done) {
  secured_ ? secured_->stream.async_write_some(pieces, Plainly(std::move(done)))
           : socket_.async_write_some(pieces, Plainly(std::move(done)));
}

}  // namespace idlease
