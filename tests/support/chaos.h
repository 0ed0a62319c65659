#pragma once

#include <functional>

#include "common/base/random.h"
#include "tests/support/deployment.h"

namespace idlease::test {

// Three ZooKeeper servers, two allocators and three agents, all open to every fault.
inline const Shape kChaosShape{.zookeepers = 3, .allocators = 2, .agents = 3, .fragile = true};

// A seeded schedule of real faults. The first allocator and the first agent are never killed, so that their
// memory can be watched.
class Chaos {
 public:
  Chaos(Deployment& deployment, std::uint64_t seed) : deployment_(deployment), random_(seed) {}

  // Inflicts every kind of fault once, in a random order and two at a time, and heals each.
  void Round();

 private:
  using Heal = std::function<void()>;

  // No fault but a kill may end a daemon.
  void CheckSurvivors();

  Heal KillOne(Process& process);
  Heal Stop(Process& process);
  Heal BreakLinks(Deployment::Daemon& daemon, Proxy::Mode mode);
  Heal StopEveryAllocator();
  Heal SlowEveryReply();
  Heal IsolateZooKeeper();
  Heal StepClock();
  Heal FillDisk();
  Heal ExhaustDescriptors();

  Deployment::Daemon& Any(std::deque<Deployment::Daemon>& daemons, std::size_t from = 0);
  Deployment::Daemon& AnyDaemon();
  Process& AnyZooKeeper();

  Deployment& deployment_;
  Random random_;
  Duration hold_{};  // How long the present faults last.
};

// Sets the soft limit on a running process's open files, and returns the old one.
std::uint64_t LimitDescriptors(const Process& process, std::uint64_t limit);

}  // namespace idlease::test
