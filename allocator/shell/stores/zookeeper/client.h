#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "allocator/shell/stores/zookeeper/server.h"

namespace idlease {

// Keeps a session with one of an ensemble's servers. Each session has a Connection number of its own.
//
// While it has none, it tries every server independently, each a moment after the one before. So a server
// that hangs, or whose name does, holds up no other.
class ZooKeeperClient {
 public:
  struct Observer {
    std::function<void()> on_connection_change = [] {};
    std::function<void(const std::string& path)> on_znode_change = [](const std::string&) {};
  };

  ZooKeeperClient(EventLoop& loop, ZooKeeperAccess access, Observer observer);

  // Or what is wrong with each server. Keep it for one operation at most.
  Result<std::shared_ptr<ZooKeeperSession>> CurrentSession() const;

 private:
  struct Candidate {
    Candidate(EventLoop& loop, const ZooKeeperAccess& access, const std::string& name)
        : server(loop, access, name) {}

    ZooKeeperServer server;
    std::string trouble;  // Its latest, since the last session began.
  };

  void Search(std::size_t first, Duration delay);
  Task<std::shared_ptr<ZooKeeperSession>> KeepTrying(Candidate& candidate, Duration delay);
  void Adopt(std::size_t index, std::shared_ptr<ZooKeeperSession> session);
  static void Note(Candidate& candidate, const Failure& trouble);

  EventLoop& loop_;
  const ZooKeeperAccess access_;
  const Observer observer_;
  std::deque<Candidate> candidates_;
  StoreConnection connections_ = 0;
  std::shared_ptr<ZooKeeperSession> session_;
  std::optional<TaskGroup> search_;
};

}  // namespace idlease
