#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/base/result.h"
#include "common/io/address.h"
#include "common/io/event_loop.h"
#include "common/io/tls.h"

namespace idlease {

struct HttpResponse {
  unsigned status = 0;
  std::string body;
};

// Posts JSON to one server over a connection that it keeps, one request at a time.
class HttpClient {
 public:
  using Done = std::function<void(Result<HttpResponse>)>;

  // `tls` is needed only for a secure URL.
  HttpClient(EventLoop& loop, Url server, std::shared_ptr<Tls> tls)
      : loop_(loop), server_(std::move(server)), tls_(std::move(tls)) {}

  // Fails with kUnreachable. A request is never sent twice, and one that failed may still have arrived.
  // If an earlier request is still open, it is dropped, and its `done` is never called.
  void Post(std::string_view path, std::string_view bearer_token, std::string body, Duration timeout,
            Done done);
  // Lets the next request go out, on a new connection, though the last has no answer yet.
  void Abandon() { connection_.reset(); }

 private:
  class Connection;

  EventLoop& loop_;
  Url server_;
  std::shared_ptr<Tls> tls_;
  std::shared_ptr<Connection> connection_;
};

}  // namespace idlease
