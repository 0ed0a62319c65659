#pragma once

#include <map>
#include <optional>

#include "agent/shell/server.h"
#include "agent/shell/takeover/channel.h"

namespace idlease {

// The new agent's side of a takeover.
class Successor {
 public:
  struct Inheritance {
    Descriptor lock;
    std::map<std::string, Descriptor> listeners;
  };

  // Fails with kUnreachable if no agent is there to take over from, or it is busy with another successor.
  static Result<Successor> Approach(const Path& socket_dir);
  // Whether another pod has taken over from this one. If so it must not take the sockets back.
  static bool WasReplaced(const Path& socket_dir, std::string_view pod);

  const std::vector<Demand>& demands() const { return offer_.demands; }

  // Once this agent has its own leases.
  Result<Inheritance> AskForListeners(std::string_view pod);
  // Once it accepts on the listeners. Runs the loop until the old agent has passed on its last connection, or
  // died. Fails if the old agent has given up, and serves on.
  Result<void> TakeConnections(EventLoop& loop, Server& server);

 private:
  Successor(Path socket_dir, Channel channel, TakeoverOffer offer)
      : socket_dir_(std::move(socket_dir)), channel_(std::move(channel)), offer_(std::move(offer)) {}

  Path socket_dir_;
  Channel channel_;
  TakeoverOffer offer_;
};

}  // namespace idlease
