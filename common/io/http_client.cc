#include "common/io/http_client.h"

#include <poll.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

#include "common/base/limits.h"
#include "common/io/stream.h"

namespace idlease {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using Status = Stream::Status;

// One connection, from its first request to its first failure.
class HttpClient::Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(EventLoop& loop, Url server, TlsContext tls)
      : wire_(Socket(loop.context())),
        timer_(loop.context()),
        server_(std::move(server)),
        tls_(std::move(tls)) {}

  // Between requests, anything to read means that the server has closed its end.
  bool IsUsable() {
    pollfd socket{.fd = wire_.socket().native_handle(), .events = POLLIN, .revents = 0};
    return wire_.socket().is_open() && poll(&socket, 1, 0) == 0;
  }

  void DropOpenRequest() {
    if (!std::exchange(done_, nullptr)) return;
    timer_.cancel();
    wire_.socket().close();
  }

  void Post(http::request<http::string_body> request, Duration timeout, Done done) {
    CHECK(!done_);
    done_ = std::move(done);
    request_ = std::move(request);
    timer_.expires_after(timeout);
    timer_.async_wait([self = shared_from_this(), post = ++posts_](Status cancelled) {
      if (!cancelled && post == self->posts_) self->GiveUp("timed out");
    });
    wire_.socket().is_open() ? Write() : Resolve();
  }

 private:
  using Step = void (Connection::*)();

  // The next step runs unless this one failed, or the request has timed out meanwhile.
  auto Then(Step step) {
    return [self = shared_from_this(), step](Status status, const auto&...) {
      if (self->done_) status ? self->GiveUp(self->Explain(status)) : (*self.*step)();
    };
  }

  void Resolve() {
    Status not_an_address;
    const auto address = asio::ip::make_address(server_.address.host, not_an_address);
    endpoints_ = {tcp::endpoint(address, server_.address.port)};
    if (!not_an_address) return Connect();
    resolver_.emplace(wire_.get_executor())
        .async_resolve(server_.address.host, std::to_string(server_.address.port),
                       [this, next = Then(&Connection::Connect)](Status status,
                                                                 const tcp::resolver::results_type& found) {
                         endpoints_.clear();
                         for (const auto& entry : found) endpoints_.emplace_back(entry.endpoint());
                         next(status);
                       });
  }

  void Connect() { asio::async_connect(wire_.socket(), endpoints_, Then(&Connection::Secure)); }

  void Secure() {
    Status ignored;
    wire_.socket().set_option(tcp::no_delay(true), ignored);  // NOLINT(bugprone-unused-return-value)
    tls_ ? wire_.Connect(tls_, server_.address.host, Then(&Connection::Write)) : Write();
  }

  void Write() { http::async_write(wire_, request_, Then(&Connection::Read)); }

  void Read() {
    parser_.emplace();
    parser_->body_limit(kMaxArchiveBytes);
    http::async_read(wire_, buffer_, *parser_, Then(&Connection::OnResponse));
  }

  void OnResponse() {
    auto response = parser_->release();
    if (!response.keep_alive()) wire_.socket().close();
    Finish(HttpResponse{response.result_int(), std::move(response.body())});
  }

  std::string Explain(Status status) const {
    const bool hung_up = status == http::error::end_of_stream || status == asio::error::connection_reset;
    return wire_.Explain(status) +
           (hung_up && !tls_ && posts_ == 1 ? "; if it serves TLS, use https://" : "");
  }

  void GiveUp(const std::string& cause) {
    wire_.socket().close();
    if (done_) Finish(Fail(ErrorCode::kUnreachable, "no answer from {}: {}", server_.address.Text(), cause));
  }

  void Finish(Result<HttpResponse> result) {
    timer_.cancel();
    std::exchange(done_, nullptr)(std::move(result));
  }

  Stream wire_;
  asio::steady_timer timer_;
  const Url server_;
  const TlsContext tls_;
  std::optional<tcp::resolver> resolver_;
  std::vector<Socket::endpoint_type> endpoints_;
  boost::beast::flat_buffer buffer_;
  http::request<http::string_body> request_;
  std::optional<http::response_parser<http::string_body>> parser_;
  Done done_;
  std::uint64_t posts_ = 0;
};

void HttpClient::Post(std::string_view path, std::string_view bearer_token, std::string body,
                      Duration timeout, Done done) {
  http::request<http::string_body> request(http::verb::post, path, 11, std::move(body));
  request.set(http::field::host, server_.address.Text());
  request.set(http::field::authorization, fmt::format("Bearer {}", bearer_token));
  request.set(http::field::content_type, "application/json");
  request.prepare_payload();
  if (connection_) connection_->DropOpenRequest();
  if (!connection_ || !connection_->IsUsable())
    connection_ = std::make_shared<Connection>(loop_, server_, server_.secure ? tls_->Get() : nullptr);
  connection_->Post(std::move(request), timeout, std::move(done));
}

}  // namespace idlease
