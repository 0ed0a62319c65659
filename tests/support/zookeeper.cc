#include "tests/support/zookeeper.h"

#include <csignal>

#include "common/base/text.h"
#include "tests/support/must.h"

namespace idlease::test {

namespace fs = std::filesystem;

ZooKeeper::ZooKeeper(Path directory, std::size_t size) : directory_(std::move(directory)) {
  fs::create_directories(directory_);
  std::vector<std::pair<int, int>> peers;
  for (std::size_t i = 0; i < size; ++i) {
    ports_.push_back(ReservePort());
    peers.emplace_back(ReservePort(), ReservePort());
  }
  for (std::size_t i = 0; i < size; ++i) {
    Words command{SourcePath("scripts/zookeeper"), directory_ / "live" / std::to_string(i),
                  std::to_string(ports_[i])};
    if (size > 1) command.push_back(std::to_string(i + 1));
    for (std::size_t j = 0; size > 1 && j < size; ++j) {
      const int port =
          i == j ? peers[j].first : links_.try_emplace({i, j}, peers[j].first).first->second.port();
      command.push_back(fmt::format("{}:{}", port, peers[j].second));
    }
    servers_.emplace_back(command, directory_ / fmt::format("{}.log", i));
  }
}

void ZooKeeper::Start() {
  for (Process& server : servers_) server.Start();
  if (!Eventually([this] { return AllServe(); }))
    throw std::runtime_error("ZooKeeper did not start:\n" + servers_[0].Log());
}

void ZooKeeper::Kill() {
  for (const Process& server : servers_) server.Signal(SIGKILL);
  for (Process& server : servers_) server.Wait();
}

bool ZooKeeper::AllServe() {
  for (std::size_t i = 0; i < size(); ++i) {
    if (Ask(i, "Mode").empty()) return false;
  }
  return true;
}

std::string ZooKeeper::Address() const {
  Words servers;
  for (const int port : ports_) servers.push_back(fmt::format("127.0.0.1:{}", port));
  return Join(servers, ",");
}

std::size_t ZooKeeper::Leader() {
  std::size_t leader = 0;
  CHECK(Eventually([&] { return Ask(leader = (leader + 1) % size(), "Mode") == "leader"; }));
  return leader;
}

std::int64_t ZooKeeper::CountZnodes() { return Must(ParseInteger(Ask(Leader(), "Node count"), 0)); }

// The question itself takes one.
std::int64_t ZooKeeper::CountConnections() { return Must(ParseInteger(Ask(0, "Connections"), 0)) - 1; }

void ZooKeeper::Isolate(std::size_t index, bool isolated) {
  for (auto& [ends, link] : links_) {
    if (ends.first == index || ends.second == index)
      link.Set(isolated ? Proxy::Mode::kCut : Proxy::Mode::kOpen);
  }
}

void ZooKeeper::Snapshot() {
  for (const Process& server : servers_) server.Signal(SIGSTOP);
  fs::remove_all(directory_ / "snapshot");
  fs::copy(directory_ / "live", directory_ / "snapshot", fs::copy_options::recursive);
  for (const Process& server : servers_) server.Signal(SIGCONT);
}

void ZooKeeper::RestoreSnapshot() {
  Kill();
  fs::remove_all(directory_ / "live");
  fs::copy(directory_ / "snapshot", directory_ / "live", fs::copy_options::recursive);
  Start();
}

void ZooKeeper::Wipe() {
  Kill();
  fs::remove_all(directory_ / "live");
  Start();
}

std::string ZooKeeper::Ask(std::size_t index, std::string_view field) const {
  const Descriptor socket = ConnectLoopback(ports_[index], 1s);
  const std::string answer = socket && SendAll(socket, "srvr") ? ReceiveUntil(socket) : "";
  for (const std::string_view line : Split(answer, '\n')) {
    if (line.starts_with(field)) return std::string(line.substr(field.size() + 2));
  }
  return "";
}

}  // namespace idlease::test
