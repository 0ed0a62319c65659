#pragma once

#include <memory>
#include <optional>

#include "agent/shell/recall_file.h"
#include "agent/shell/server.h"
#include "agent/shell/socket_directory.h"
#include "agent/shell/takeover/channel.h"

namespace idlease {

class Listener;

// The old agent's side of a takeover. It accepts callers until the very end, so if the successor fails at any
// step, it simply serves on.
class Predecessor {
 public:
  Predecessor(EventLoop& loop, const Agent& agent, Server& server, SocketDirectory& directory,
              RecallFile& recall_file, std::string pod);
  ~Predecessor();

  Result<void> Listen();
  // Takes no further part in any takeover.
  void Stop();

  // A successor has the listeners, so the sockets' files are no longer this agent's to remove.
  bool HasSuccessor() const { return stage_ >= Stage::kPassingConnections; }
  bool IsReplaced() const { return stage_ == Stage::kReplaced; }

 private:
  enum class Stage { kAlone, kOffered, kListenersSent, kPassingConnections, kClosingListeners, kReplaced };

  Result<void> Greet(Descriptor socket);
  Result<void> Advance();
  void AwaitSuccessor();
  void FinishIfEmpty(BootTime deadline);
  void Abandon(const Failure& cause);

  EventLoop& loop_;
  const Agent& agent_;
  Server& server_;
  SocketDirectory& directory_;
  RecallFile& recall_file_;
  const std::string pod_;
  std::unique_ptr<Listener> listener_;
  Stage stage_ = Stage::kAlone;
  std::uint64_t attempts_ = 0;
  std::optional<Channel> channel_;
  std::vector<Channel> abandoned_;  // Kept open, so that their agents can tell that this one lives.
  std::optional<ReadWatch> watch_;
};

}  // namespace idlease
