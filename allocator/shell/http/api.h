#pragma once

#include <functional>
#include <map>
#include <string>

#include "allocator/core/allocator.h"
#include "allocator/shell/http/http_server.h"

namespace idlease {

// The allocator's HTTP API: who may call what, and the JSON in and out.
class Api {
 public:
  explicit Api(Allocator& allocator);

  Result<HttpRoute> Route(const HttpHead& head);
  // Metrics and probes, with no token.
  Result<HttpRoute> RouteMonitoring(const HttpHead& head) const;

 private:
  struct Endpoint {
    Role role;
    std::size_t max_body_bytes;
    // Takes the request's JSON and the caller's token.
    std::function<Task<std::string>(std::string, TokenInfo)> serve;
  };

  template <typename Request, typename Scope, typename Handler>
  void Add(Scope scope, Handler handler);

  Task<Status> Assess();

  Allocator& allocator_;
  std::optional<BootTime>
      unknown_agent_at_;  // When an exchange last came with a token that is not an agent's.
  std::string_view unknown_agent_cause_;
  std::map<std::string_view, Endpoint> endpoints_;
};

}  // namespace idlease
