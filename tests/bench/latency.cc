// Latency at a steady rate, in calm and through everything that might disturb it.
#include <sched.h>

#include <csignal>

#include "common/base/text.h"
#include "tests/bench/peers.h"
#include "tests/bench/rig.h"

namespace idlease::bench {
namespace {

constexpr int kPerSecond = 50'000;
constexpr Duration kLength = 4s;
constexpr int kRuns = 5;

// It stands for another machine's work, so it gets only what the server leaves of its core.
void Banish(pid_t process) {
  Pin(process, kServerCore);
  const sched_param none{};
  for (const auto& task : std::filesystem::directory_iterator(fmt::format("/proc/{}/task", process)))
    sched_setscheduler(static_cast<pid_t>(*ToInteger(task.path().filename().native())), SCHED_IDLE, &none);
}

struct Quantiles {
  void Add(const std::vector<double>& micros) {
    for (auto& [share, values] : at) values.push_back(Quantile(micros, share));
  }

  double Tail() const { return Median(at.at(0.999)); }
  std::string Text() const {
    return fmt::format("{}, {}, {}", Figure(Median(at.at(0.5))), Figure(Median(at.at(0.99))), Figure(Tail()));
  }

  std::map<double, std::vector<double>> at{{0.5, {}}, {0.99, {}}, {0.999, {}}};
};

}  // namespace

void MeasureLatency(Report& report) {
  Rig rig(3);
  const Peer redis(Peer::Kind::kRedis);
  test::ZooKeeper& zookeeper = *rig.deployment.zookeeper;
  Banish(rig.deployment.allocators[0].process.pid());
  std::map<bool, Quantiles> ours;
  std::map<bool, Quantiles> theirs;

  int sequences = 0;
  const auto run = [&](bool is_redis, bool eventful) {
    // New sequences lease blocks and renew their worker IDs most often.
    const Words names{fmt::format("range{}", ++sequences), fmt::format("snowflake{}", sequences)};
    rig.deployment.Do({"sequence", "create", names[0]});
    rig.deployment.Do({"sequence", "create", names[1], "--kind", "snowflake"});
    for (const std::string& name : names) rig.deployment.Next(name);
    rig.deployment.Do({"next", names[0], "-n", "900000"});
    const Work work{is_redis ? Words{RespRequest({"INCR", "orders"})}
                             : Words{RespRequest({"INCR", names[0]}), RespRequest({"LPOP", names[1]})},
                    Expect::kNumbers, 8};
    test::Process& leader = zookeeper.server(zookeeper.Leader());
    for (std::size_t i = 0; i < zookeeper.size(); ++i) Banish(zookeeper.server(i).pid());
    const Descriptor scraper = rig.At("http.sock").connect();
    const auto disturb = [&](Seconds elapsed) {
      const auto tick = static_cast<int>(elapsed / 10ms);
      if (eventful && tick % 100 == 25) test::SendAll(scraper, HttpGet("/metrics"));
      if (eventful && tick == 100) leader.Signal(SIGSTOP);
    };
    (is_redis ? theirs : ours)[eventful].Add(GenerateSteadily(
        is_redis ? redis.server() : rig.At("agent.sock"), work, kPerSecond, kLength, disturb));
    leader.Signal(SIGCONT);
    zookeeper.Start();
    rig.deployment.AwaitReady();
  };
  for (int round = 0; round < kRuns; ++round) {
    for (const bool eventful : {false, true}) {
      for (const bool is_redis : {false, true}) run(is_redis, eventful);
    }
  }

  report.BeginGroup("Latency at 50,000 requests a second: median, p99 and p99.9, in µs");
  for (const bool eventful : {false, true}) {
    fmt::print("| {} | {} | Redis | {} | | Redis's p99.9{} |\n",
               eventful ? "With scrapes and a ZooKeeper failover too" : "Through block changes and renewals",
               ours[eventful].Text(), theirs[eventful].Text(),
               report.Judge(ours[eventful].Tail() <= theirs[eventful].Tail()));
  }
}

}  // namespace idlease::bench
