#pragma once

#include <memory>
#include <string>
#include <vector>

#include "allocator/core/async/task.h"
#include "common/io/event_loop.h"

namespace idlease {

// Looks up one host name, on a thread that nothing ever joins. Asio's resolver has one thread for all names,
// and joins it at exit, so a name that hangs would hold up both the others and SIGTERM.
class Resolver {
 public:
  Resolver(EventLoop& loop, std::string host);
  Resolver(const Resolver&) = delete;
  ~Resolver();

  // The host's IP addresses. While DNS is slow or down, they are those of its last answer. A lookup that
  // outlasts this call goes on, for the sake of the next. One call at a time.
  Task<std::vector<std::string>> Addresses();

 private:
  struct State;

  Result<void> StartLookup();

  const std::string host_;
  const std::shared_ptr<State> state_;
};

}  // namespace idlease
