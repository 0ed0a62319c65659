#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/api/exchange.h"
#include "common/base/result.h"
#include "common/io/address.h"
#include "common/io/event_loop.h"
#include "common/io/tls.h"

namespace idlease {

class Listener;

struct HttpHead {
  std::string_view method;
  std::string_view target;
  std::string_view bearer_token;
};

// Takes a body, or a failure to send as JSON with its code's status. Call it exactly once.
using Respond = std::function<void(Result<std::string>)>;

struct HttpRoute {
  std::size_t max_body_bytes = 0;
  std::function<void(std::string body, Respond)> handle;
  std::string_view content_type = "application/json";
  std::optional<Role> role;  // The caller's, if it has a token. Each role has a quota of its own.
};

// A route that takes no body, and has its answer already.
HttpRoute AnswerWith(Result<std::string> body, std::string_view content_type = "application/json");

// Sees a request before its body is read, so that a stranger cannot make the server hold one.
using HttpRouter = std::function<Result<HttpRoute>(const HttpHead&)>;

class HttpServer {
 public:
  explicit HttpServer(EventLoop& loop);
  ~HttpServer();

  // `address` is from ParseListenAddress.
  Result<void> Listen(const Address& address, HttpRouter router, std::optional<Tls> tls = {});

  // Takes no new connection, and closes each open one after its next reply.
  void Drain();
  // Whether no request is being served.
  bool IsIdle() const;

 private:
  class Connection;
  struct Load;

  std::shared_ptr<Load> load_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace idlease
