#pragma once

#include <deque>
#include <optional>

#include "tests/support/zookeeper.h"

namespace idlease::test {

struct Shape {
  std::size_t zookeepers = 0;  // None means SQLite.
  std::size_t allocators = 1;
  std::size_t agents = 1;
  // Puts a proxy on every link, each daemon under libfaketime, and each allocator on a small disk of its own.
  bool fragile = false;
  Words init_options;
  Words allocator_options;
  Words agent_options;
  Path programs = ProgramPath("");                       // Where the daemons are.
  Path parent = std::filesystem::temp_directory_path();  // Of its directory.
};

// The real programs, on loopback, in a directory of their own.
class Deployment {
 public:
  struct Daemon {
    Daemon(const Path& home, const std::string& name)
        : directory(home / name), process({}, directory.string() + ".log") {}

    void SetClock(Duration offset) const;
    void SetLinks(Proxy::Mode mode);

    Path directory;  // Its state or socket directory.
    Process process;
    int port = 0;
    std::deque<Proxy> links;  // To the servers that it calls.
    std::optional<Process> disk;
  };

  // Runs `init`, starts everything and waits until it is ready.
  explicit Deployment(const Shape& shape = {});
  ~Deployment();

  Daemon& AddAllocator();
  Daemon& AddAgent(const Words& options = {});
  void AwaitReady();
  bool IsReady(std::size_t allocator);

  // The command, with the admin token, every allocator and the given agent.
  Words Cli(const Words& words, std::size_t agent = 0) const;
  // The command, with one allocator alone.
  Words CliAt(std::size_t allocator, const Words& words) const;
  Output Try(const Words& words, std::size_t agent = 0) const { return Execute(Cli(words, agent)); }
  std::string Do(const Words& words, std::size_t agent = 0) const { return MustExecute(Cli(words, agent)); }
  // Creates "orders" and "events", one of each kind.
  void CreateSequences(const Words& options = {}) const;
  // Waits until the agent can give one.
  std::int64_t Next(const std::string& sequence, std::size_t agent = 0) const;

  std::string Url(std::size_t allocator) const;
  Path Secret(const std::string& file) const { return home / "allocator0" / file; }
  Path Socket(std::size_t agent = 0) const { return agents[agent].directory / "agent.sock"; }
  // Fills or empties a fragile allocator's disk.
  void FillDisk(std::size_t allocator, bool full);

  TemporaryDirectory home;
  std::optional<ZooKeeper> zookeeper;
  std::deque<Daemon> allocators;
  std::deque<Daemon> agents;

 private:
  // The address at which `daemon` reaches `port`.
  std::string Route(Daemon& daemon, int port) const;
  Words Launcher(const Daemon& daemon) const;
  Path StateOf(const Daemon& allocator) const;

  Shape shape_;
};

}  // namespace idlease::test
