#include "tests/support/chaos.h"

#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <thread>

namespace idlease::test {
namespace {

// Longer than ZooKeeper's session, a first worker lease, and every timeout in limits.h that a daemon has.
constexpr Duration kPastEveryTimeout = 11s;

}  // namespace

std::uint64_t LimitDescriptors(const Process& process, std::uint64_t limit) {
  rlimit old{};
  if (process.pid() == 0 || prlimit(process.pid(), RLIMIT_NOFILE, nullptr, &old) != 0) return limit;
  const rlimit lowered{std::min<rlim_t>(limit, old.rlim_max), old.rlim_max};
  prlimit(process.pid(), RLIMIT_NOFILE, &lowered, nullptr);
  return old.rlim_cur;
}

void Chaos::Round() {
  Deployment& d = deployment_;
  std::vector<std::pair<const char*, std::function<Heal()>>> faults{
      {"kill a ZooKeeper server", [&] { return KillOne(AnyZooKeeper()); }},
      {"kill an allocator", [&] { return KillOne(Any(d.allocators, 1).process); }},
      {"kill an agent", [&] { return KillOne(Any(d.agents, 1).process); }},
      {"pause a ZooKeeper server", [&] { return Stop(AnyZooKeeper()); }},
      {"pause an allocator", [&] { return Stop(Any(d.allocators).process); }},
      {"pause an agent", [&] { return Stop(Any(d.agents).process); }},
      {"cut a daemon off", [&] { return BreakLinks(AnyDaemon(), Proxy::Mode::kCut); }},
      {"lose an allocator's replies",
       [&] { return BreakLinks(Any(d.allocators), Proxy::Mode::kLosesReplies); }},
      {"lose an agent's replies", [&] { return BreakLinks(Any(d.agents), Proxy::Mode::kLosesReplies); }},
      {"pause every allocator", [&] { return StopEveryAllocator(); }},
      {"slow every reply to the agents", [&] { return SlowEveryReply(); }},
      {"split the ensemble", [&] { return IsolateZooKeeper(); }},
      {"step a clock", [&] { return StepClock(); }},
      {"fill a disk", [&] { return FillDisk(); }},
      {"use up descriptors", [&] { return ExhaustDescriptors(); }},
  };
  std::shuffle(faults.begin(), faults.end(), std::mt19937_64(random_.Seed()));
  for (std::size_t i = 0; i < faults.size(); i += 2) {
    hold_ = Duration(random_.Between(1000, 5000));
    std::vector<Heal> heals;
    for (std::size_t j = i; j < std::min(i + 2, faults.size()); ++j) {
      fmt::print("{}; ", faults[j].first);
      heals.push_back(faults[j].second());
    }
    fmt::print("for {}\n", FormatDuration(hold_));
    std::this_thread::sleep_for(hold_);
    for (const Heal& heal : heals) heal();
    std::this_thread::sleep_for(Duration(random_.Between(0, 4000)));
    CheckSurvivors();
  }
}

void Chaos::CheckSurvivors() {
  for (std::deque<Deployment::Daemon>* daemons : {&deployment_.allocators, &deployment_.agents}) {
    for (Deployment::Daemon& daemon : *daemons) {
      if (daemon.process.IsRunning()) continue;
      throw std::runtime_error(fmt::format("{} ended by itself, with status {}",
                                           daemon.directory.filename().string(), daemon.process.Wait()));
    }
  }
}

Chaos::Heal Chaos::KillOne(Process& process) {
  process.Kill();
  return [&process] { process.Start(); };
}

Chaos::Heal Chaos::Stop(Process& process) {
  hold_ = kPastEveryTimeout;
  process.Signal(SIGSTOP);
  return [&process] { process.Signal(SIGCONT); };
}

Chaos::Heal Chaos::BreakLinks(Deployment::Daemon& daemon, Proxy::Mode mode) {
  daemon.SetLinks(mode);
  return [&daemon] { daemon.SetLinks(Proxy::Mode::kOpen); };
}

Chaos::Heal Chaos::StopEveryAllocator() {
  for (Deployment::Daemon& allocator : deployment_.allocators) Stop(allocator.process);
  return [this] {
    for (Deployment::Daemon& allocator : deployment_.allocators) allocator.process.Signal(SIGCONT);
  };
}

Chaos::Heal Chaos::SlowEveryReply() {
  hold_ = kPastEveryTimeout;
  for (Deployment::Daemon& agent : deployment_.agents) agent.SetLinks(Proxy::Mode::kDelaysReplies);
  return [this] {
    for (Deployment::Daemon& agent : deployment_.agents) agent.SetLinks(Proxy::Mode::kOpen);
  };
}

Chaos::Heal Chaos::IsolateZooKeeper() {
  const std::size_t server = random_.Index(deployment_.zookeeper->size());
  deployment_.zookeeper->Isolate(server, true);
  return [this, server] { deployment_.zookeeper->Isolate(server, false); };
}

Chaos::Heal Chaos::StepClock() {
  const std::vector<Duration> steps{1s, 2min, 1h, 365 * 24h};
  const Deployment::Daemon& daemon = AnyDaemon();
  daemon.SetClock(steps[random_.Index(steps.size())] * (random_.Between(0, 1) == 0 ? 1 : -1));
  return [&daemon] { daemon.SetClock(0s); };
}

Chaos::Heal Chaos::FillDisk() {
  const std::size_t allocator = random_.Index(deployment_.allocators.size());
  deployment_.FillDisk(allocator, true);
  return [this, allocator] { deployment_.FillDisk(allocator, false); };
}

Chaos::Heal Chaos::ExhaustDescriptors() {
  const Process& process = AnyDaemon().process;
  const pid_t pid = process.pid();
  return [&process, pid, old = LimitDescriptors(process, 3)] {
    if (process.pid() == pid) LimitDescriptors(process, old);
  };
}

Deployment::Daemon& Chaos::Any(std::deque<Deployment::Daemon>& daemons, std::size_t from) {
  return daemons[random_.Between(from, daemons.size() - 1)];
}

Deployment::Daemon& Chaos::AnyDaemon() {
  return Any(random_.Between(0, 1) == 0 ? deployment_.allocators : deployment_.agents);
}

Process& Chaos::AnyZooKeeper() {
  return deployment_.zookeeper->server(random_.Index(deployment_.zookeeper->size()));
}

}  // namespace idlease::test
