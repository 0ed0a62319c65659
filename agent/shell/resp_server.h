#pragma once

#include <memory>

#include "agent/shell/driver.h"
#include "common/shell/files.h"

namespace idlease {

class Listener;

// Serves the Redis protocol on a Unix socket.
class RespServer {
 public:
  RespServer(EventLoop& loop, Agent& agent, Driver& driver);
  ~RespServer();

  Result<void> Listen(const Path& path);

 private:
  class Connection;
  struct Shared;

  std::shared_ptr<Shared> shared_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace idlease
