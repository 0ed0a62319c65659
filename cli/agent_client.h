#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "common/core/resp.h"
#include "common/shell/files.h"

namespace idlease {

// A blocking connection to the local agent.
class AgentClient {
 public:
  static Result<AgentClient> Connect(const Path& socket_dir, Duration timeout);

  Result<void> Send(std::initializer_list<std::string_view> words);
  // The reply is valid until the next call. The agent's refusal is returned as an error.
  Result<resp::Reply> Receive();

 private:
  AgentClient(Path path, Descriptor socket) : path_(std::move(path)), socket_(std::move(socket)) {}

  Path path_;
  Descriptor socket_;
  std::vector<char> buffer_ = std::vector<char>(4 * kTurnBytes);
  std::string_view unread_;
};

}  // namespace idlease
