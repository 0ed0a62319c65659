#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/core/agent.h"
#include "agent/shell/server.h"

namespace idlease {

struct TcpListener {
  Protocol protocol;
  Address address;

  std::string Name() const { return fmt::format("{} {}", NameOf(protocol), address.Text()); }
};

// All that the agent was told, checked.
struct AgentOptions {
  static const Flags& AllFlags();
  static Result<AgentOptions> From(const Options& options);

  AgentConfig config;
  ApiAccess access;
  Path socket_dir;
  std::optional<gid_t> socket_group;
  std::vector<TcpListener> tcp;
  std::string password;  // May be empty.
  std::optional<Path> filter_dir;
  std::optional<Path> generation_device;
  bool takeover = false;
  std::string pod;
  bool background = false;
};

}  // namespace idlease
