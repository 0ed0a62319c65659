#include "allocator/shell/http/http_server.h"

#include <poll.h>

#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <map>
#include <sstream>

#include "allocator/shell/http/incoming_request.h"
#include "common/api/json.h"
#include "common/io/stream.h"

namespace idlease {
namespace {

namespace beast = boost::beast;
namespace http = beast::http;

using Response = http::response<http::string_body>;

constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();
// Together with what their handlers build, these fit in 1 GiB.
const std::map<std::optional<Role>, HttpQuota::Limits> kQuotas{
    {std::nullopt, {.bytes = 16 * kMiB, .turns = kUnlimited}},  // Their answers are ready at once.
    {Role::kViewer, {.bytes = 32 * kMiB, .turns = 8}},          // One listing can take tens of megabytes.
    {Role::kAgent, {.bytes = 32 * kMiB, .turns = 256}},         // Enough to fold many into each write.
    // The reply to a change or a backup must not be dropped once the work is done.
    {Role::kAdmin, {.bytes = kUnlimited, .turns = kUnlimited}},
};

Response MakeResponse(Result<std::string> body, bool keep_alive, std::string_view content_type = {}) {
  Response response;
  response.result(body ? 200 : Describe(body.error().code).http_status);
  if (body.Is(ErrorCode::kUnauthorized)) response.set(http::field::www_authenticate, "Bearer");
  response.set(http::field::content_type, body ? content_type : "application/json");
  // The status page may run only its own files, and only where it is served.
  response.set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'; form-action 'none'");
  response.set("X-Content-Type-Options", "nosniff");
  response.set(http::field::cache_control, "no-store");
  response.keep_alive(keep_alive);
  response.body() = body ? *std::move(body) : ToJson(ErrorReply{body.error()});
  if (!response.body().ends_with('\n')) response.body() += '\n';
  response.prepare_payload();
  return response;
}

// Large bodies are archives, which may take long.
Duration TimeToMove(std::uint64_t bytes) {
  return bytes > kMaxExchangeBytes ? kArchiveTimeout : kHttpTimeout;
}

}  // namespace

struct HttpServer::Load {
  std::map<std::optional<Role>, HttpQuota> quotas;
  std::size_t requests = 0;
  bool draining = false;
};

class HttpServer::Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, Listener::Seat seat, std::shared_ptr<const HttpRouter> router,
             std::shared_ptr<Load> load)
      : wire_(std::move(socket)),
        timer_(wire_.get_executor()),
        seat_(std::move(seat)),
        router_(std::move(router)),
        load_(std::move(load)) {}
  Connection(const Connection&) = delete;
  ~Connection() { SetBusy(false); }

  // `tls` may be null.
  void Start(const TlsContext& tls) {
    Allow(kHttpTimeout);
    Watch();
    if (!tls) return ReadHead();
    wire_.Accept(tls, [self = shared_from_this()](beast::error_code error) {
      error ? self->HangUp() : self->ReadHead();
    });
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Step = void (Connection::*)();

  std::function<void(beast::error_code, std::size_t)> Then(Step step) {
    return [self = shared_from_this(), step](beast::error_code error, std::size_t) {
      error ? self->OnError(error) : (*self.*step)();
    };
  }

  // Moving the deadline costs nothing, since the timer only looks at it now and then.
  void Allow(Duration time) { deadline_ = Clock::now() + time; }

  void Watch() {
    timer_.expires_at(std::min(deadline_, Clock::now() + kHttpTimeout));
    timer_.async_wait([weak = weak_from_this()](beast::error_code) {
      if (const auto self = weak.lock())
        Clock::now() < self->deadline_ ? self->Watch() : self->wire_.socket().close();
    });
  }

  void SetBusy(bool busy) {
    if (std::exchange(busy_, busy) != busy) busy ? ++load_->requests : --load_->requests;
  }

  void ReadHead() {
    request_.emplace();
    request_->header_limit(kMaxHeaderBytes);
    request_->body_limit(kMaxArchiveBytes);
    Allow(kHttpTimeout);
    http::async_read_header(wire_, buffer_, *request_, Then(&Connection::Route));
  }

  void OnError(beast::error_code error) {
    if (request_->refusal()) {
      Send(*request_->refusal());
    } else if (error == http::error::body_limit || error == http::error::header_limit ||
               error == http::error::buffer_overflow) {
      Send(Fail(ErrorCode::kTooLarge, "the request is too large: {}", error.message()));
    } else if (error.category() == make_error_code(http::error::bad_method).category() &&
               error != http::error::end_of_stream) {
      Send(Fail(ErrorCode::kInvalid, "the request is not valid HTTP: {}", error.message()));
    }
  }

  void Route() {
    SetBusy(true);
    Result<HttpRoute> route = (*router_)(request_->head());
    if (!route) return Send(route.error());
    const std::uint64_t length = request_->content_length().value_or(0);
    if (length > route->max_body_bytes) {
      return Send(Fail(ErrorCode::kTooLarge, "the body has {} bytes, and the limit is {}", length,
                       route->max_body_bytes));
    }
    // Such a route holds its answer already, and no quota counts that.
    if (route->max_body_bytes == 0 && request_->chunked())
      return Send(Fail(ErrorCode::kTooLarge, "this path takes no body"));
    route_ = *std::move(route);
    request_->body_limit(route_.max_body_bytes);
    request_->ChargeTo(claim_.emplace(Quota()));
    Allow(TimeToMove(length));
    if (!request_->awaits_continue()) return ReadBody();
    http::async_write(wire_, response_.emplace(http::status::continue_, 11), Then(&Connection::ReadBody));
  }

  HttpQuota& Quota() const { return load_->quotas.at(route_.role); }

  void ReadBody() {
    if (request_->is_done()) return AwaitTurn();
    http::async_read(wire_, buffer_, *request_, Then(&Connection::AwaitTurn));
  }

  void AwaitTurn() {
    deadline_ = Clock::time_point::max();
    Quota().AwaitTurn([self = shared_from_this(), since = Clock::now()] {
      if (self->HasGone()) return self->Finish(Fail(ErrorCode::kUnavailable, "the caller has hung up"));
      if (Clock::now() - since < kHttpTimeout) return self->Handle();
      // Its caller has probably given up.
      self->Finish(Fail(ErrorCode::kUnavailable,
                        "the request waited over {} behind others of its role; try again shortly",
                        FormatDuration(kHttpTimeout)));
    });
  }

  // Only an agent is known never to close its half of a connection while it waits for the reply.
  bool HasGone() {
    pollfd socket{.fd = wire_.socket().native_handle(), .events = POLLRDHUP, .revents = 0};
    return route_.role == Role::kAgent && poll(&socket, 1, 0) > 0;
  }

  void Handle() {
    std::exchange(route_.handle, nullptr)(
        request_->TakeBody(),
        [self = shared_from_this()](Result<std::string> body) { self->Finish(std::move(body)); });
  }

  void Finish(Result<std::string> body) {
    Quota().EndTurn();
    const Result<void> held = claim_->Cover(body ? body->capacity() : 0);
    Send(held || !body ? std::move(body) : held.error());
  }

  void Send(Result<std::string> body) {
    const bool keep_alive = request_->is_done() && request_->keep_alive() && !load_->draining;
    response_.emplace(MakeResponse(std::move(body), keep_alive, route_.content_type));
    if (request_->head().method == "HEAD") response_->body().clear();
    request_.emplace();  // Frees what is left of a body that was refused.
    Allow(TimeToMove(response_->body().size()));
    http::async_write(wire_, *response_, Then(&Connection::OnSent));
  }

  void OnSent() {
    const bool keep_alive = response_->keep_alive();
    response_.reset();
    claim_.reset();
    SetBusy(false);
    keep_alive ? ReadHead() : HangUp();
  }

  // Closing with input unread would reset the connection, and the caller could lose the reply.
  void HangUp() {
    Allow(kHttpTimeout);
    beast::error_code ignored;
    wire_.socket().shutdown(Socket::shutdown_send, ignored);  // NOLINT(bugprone-unused-return-value)
    Discard();
  }

  void Discard() {
    buffer_.clear();
    // Not through OnError: after a failed handshake there is no request to refuse.
    wire_.socket().async_read_some(buffer_.prepare(kMaxHeaderBytes),
                                   [self = shared_from_this()](beast::error_code error, std::size_t) {
                                     if (!error) self->Discard();
                                   });
  }

  Stream wire_;
  boost::asio::steady_timer timer_;
  Clock::time_point deadline_;
  Listener::Seat seat_;
  std::shared_ptr<const HttpRouter> router_;
  std::shared_ptr<Load> load_;
  bool busy_ = false;
  beast::flat_buffer buffer_{2 * kMaxHeaderBytes};
  std::optional<HttpQuota::Claim> claim_;  // For the body, and then for the reply.
  std::optional<IncomingRequest> request_;
  HttpRoute route_;
  std::optional<Response> response_;
};

HttpRoute AnswerWith(Result<std::string> body, std::string_view content_type) {
  return {0, [body = std::move(body)](const std::string&, const Respond& respond) { respond(body); },
          content_type};
}

HttpServer::HttpServer(EventLoop& loop)
    : load_(std::make_shared<Load>()), listener_(std::make_unique<Listener>(loop)) {
  for (const auto& [role, limits] : kQuotas) load_->quotas.try_emplace(role, loop, limits);
}

// Waiting connections and the load would keep each other alive.
HttpServer::~HttpServer() {
  for (auto& [role, quota] : load_->quotas) quota.DropWaiting();
}

Result<void> HttpServer::Listen(const Address& address, HttpRouter router, std::optional<Tls> tls) {
  const auto serve = [this, router = std::make_shared<const HttpRouter>(std::move(router)), tls](
                         Socket socket, Listener::Seat seat) mutable {
    std::make_shared<Connection>(std::move(socket), std::move(seat), router, load_)
        ->Start(tls ? tls->Get() : nullptr);
  };
  const auto refusal = [](const Failure& failure) {
    return (std::ostringstream() << MakeResponse(failure, false)).str();
  };
  TRY(listener_->Listen(address, {serve, refusal}));
  return {};
}

void HttpServer::Drain() {
  listener_->Close();
  load_->draining = true;
}

bool HttpServer::IsIdle() const { return load_->requests == 0; }

}  // namespace idlease
