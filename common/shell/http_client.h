#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/core/result.h"
#include "common/shell/address.h"
#include "common/shell/event_loop.h"

namespace idlease {

struct HttpResponse {
  unsigned status = 0;
  std::string body;
};

// Posts JSON to one server over a connection that it keeps, one request at a time.
class HttpClient {
 public:
  using Done = std::function<void(Result<HttpResponse>)>;

  // The host must be an IP address.
  HttpClient(EventLoop& loop, Address server);

  // Fails with kUnreachable. A request is never sent twice, and one that failed may still have arrived.
  void Post(std::string_view path, std::string_view bearer_token, std::string body, Duration timeout,
            Done done);

 private:
  class Connection;
  std::shared_ptr<Connection> connection_;
};

}  // namespace idlease
