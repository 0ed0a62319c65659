#include "common/shell/http_client.h"

#include <poll.h>

#include <boost/asio/io_context.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>

#include "common/core/limits.h"

namespace idlease {

namespace beast = boost::beast;
namespace http = beast::http;
namespace ip = boost::asio::ip;

class HttpClient::Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(EventLoop& loop, Address server) : stream_(loop.context()), server_(std::move(server)) {}

  void Post(http::request<http::string_body> request, Duration timeout, Done done) {
    CHECK(!done_);
    done_ = std::move(done);
    request_ = std::move(request);
    request_.set(http::field::host, server_.Text());
    const bool reusable = IsOpenAndQuiet();
    if (!reusable) stream_.close();
    stream_.expires_after(timeout);
    if (reusable) return Write();
    buffer_.clear();
    stream_.async_connect(ip::tcp::endpoint(ip::make_address(server_.host), server_.port),
                          [next = Then(&Connection::Write)](beast::error_code error) { next(error, 0); });
  }

 private:
  using Step = void (Connection::*)();

  std::function<void(beast::error_code, std::size_t)> Then(Step step) {
    return [self = shared_from_this(), step](beast::error_code error, std::size_t) {
      if (!error) return (*self.*step)();
      self->stream_.close();
      self->Finish(Fail(Code::kUnreachable, "no answer from {}: {}", self->server_.Text(),
                        error == beast::error::timeout ? "timed out" : error.message()));
    };
  }

  // Between requests, anything to read means that the server has closed its end.
  bool IsOpenAndQuiet() {
    pollfd socket{.fd = stream_.socket().native_handle(), .events = POLLIN, .revents = 0};
    return stream_.socket().is_open() && poll(&socket, 1, 0) == 0;
  }

  void Write() { http::async_write(stream_, request_, Then(&Connection::Read)); }

  void Read() {
    parser_.emplace();
    parser_->body_limit(kMaxArchiveBytes);
    http::async_read(stream_, buffer_, *parser_, Then(&Connection::OnResponse));
  }

  void OnResponse() {
    auto response = parser_->release();
    if (!response.keep_alive()) stream_.close();
    Finish(HttpResponse{response.result_int(), std::move(response.body())});
  }

  void Finish(Result<HttpResponse> result) { std::exchange(done_, nullptr)(std::move(result)); }

  beast::basic_stream<ip::tcp, boost::asio::io_context::executor_type> stream_;
  Address server_;
  beast::flat_buffer buffer_;
  http::request<http::string_body> request_;
  std::optional<http::response_parser<http::string_body>> parser_;
  Done done_;
};

HttpClient::HttpClient(EventLoop& loop, Address server)
    : connection_(std::make_shared<Connection>(loop, std::move(server))) {}

void HttpClient::Post(std::string_view path, std::string_view bearer_token, std::string body,
                      Duration timeout, Done done) {
  http::request<http::string_body> request(http::verb::post, path, 11, std::move(body));
  request.set(http::field::authorization, fmt::format("Bearer {}", bearer_token));
  request.set(http::field::content_type, "application/json");
  request.prepare_payload();
  connection_->Post(std::move(request), timeout, std::move(done));
}

}  // namespace idlease
