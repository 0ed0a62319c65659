#pragma once

#include <deque>
#include <map>

#include "tests/support/proxy.h"

namespace idlease::test {

// Real ZooKeeper servers on loopback. Each reaches the others through links that can be cut.
class ZooKeeper {
 public:
  ZooKeeper(Path directory, std::size_t size);

  // Starts those that are down, and waits until all serve.
  void Start();
  void Kill();
  bool AllServe();

  std::size_t size() const { return servers_.size(); }
  Process& server(std::size_t index) { return servers_[index]; }
  int port(std::size_t index) const { return ports_[index]; }
  // For --zookeeper.
  std::string Address() const;

  std::size_t Leader();
  std::int64_t CountZnodes();
  // Of clients to the first server. It drops one whose session expires.
  std::int64_t CountConnections();
  // Stops or resumes replication between this server and the others.
  void Isolate(std::size_t index, bool isolated);

  // Copies the data directories while the servers run. The other two stop them, and start them again.
  void Snapshot();
  void RestoreSnapshot();
  void Wipe();

 private:
  // The value of a line of the `srvr` command. Empty while the server does not serve.
  std::string Ask(std::size_t index, std::string_view field) const;

  Path directory_;
  std::vector<int> ports_;
  std::map<std::pair<std::size_t, std::size_t>, Proxy> links_;
  std::deque<Process> servers_;
};

}  // namespace idlease::test
