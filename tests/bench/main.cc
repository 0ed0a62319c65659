// The agent beside Redis, on Unix sockets. docs/performance.md gives the method and the figures.
#include <sched.h>

#include <algorithm>

#include "common/core/text.h"
#include "common/shell/host.h"
#include "tests/bench/generator.h"
#include "tests/support/deployment.h"
#include "tests/support/must.h"

namespace idlease::bench {
namespace {

using test::operator+;  // NOLINT(misc-unused-using-decls): it overlooks operators.
using test::Words;

constexpr int kRounds = 9;
constexpr Duration kRoundLength = 500ms;
constexpr std::int64_t kMostIdleBytes = 15'000'000;

struct Case {
  std::string_view name;
  Work agent;
  Words redis;
  std::optional<double> least_ratio;
};

void Pin(pid_t process, std::size_t core) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(core, &cores);
  if (sched_setaffinity(process, sizeof(cores), &cores) != 0)
    throw std::runtime_error("the benchmark needs cores 0 and 1");
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

struct Server {
  Path socket;
  pid_t pid = 0;
};

struct Rounds {
  void Add(const Server& server, const Work& work) {
    const auto cpu_nanos = [&] {
      return Must(
          ParseInteger(Split(test::Contents(fmt::format("/proc/{}/schedstat", server.pid)), ' ')[0], 0));
    };
    const std::int64_t before = cpu_nanos();
    rates.push_back(Generate(server.socket, work, kRoundLength));
    busy.push_back(std::chrono::duration<double, std::nano>(cpu_nanos() - before) / kRoundLength);
  }
  std::string Text() const { return fmt::format("{:.0f} ({:.0f}%)", Median(rates), 100 * Median(busy)); }

  std::vector<double> rates;
  std::vector<double> busy;  // The server's share of its core. Near 1, the generator is not the limit.
};

// The two take turns, so that whatever disturbs one round disturbs both.
bool Compare(const Case& test, const Server& agent, const Server& redis) {
  Rounds ours;
  Rounds theirs;
  std::vector<double> ratios;
  Generate(agent.socket, test.agent, kRoundLength);
  for (int round = 0; round < kRounds; ++round) {
    ours.Add(agent, test.agent);
    theirs.Add(redis, {test.redis, test.agent.connections, test.agent.pipeline});
    ratios.push_back(ours.rates.back() / theirs.rates.back());
  }
  const bool met = Median(ratios) >= test.least_ratio.value_or(0);
  fmt::print("| {} | {} | {} | {:.2f} ({:.2f} to {:.2f}) | {}{} |\n", test.name, ours.Text(), theirs.Text(),
             Median(ratios), std::ranges::min(ratios), std::ranges::max(ratios),
             test.least_ratio ? fmt::format("{}", *test.least_ratio) : "none", met ? "" : ", MISSED");
  std::fflush(stdout);
  return met;
}

void TimeCommand(const test::Deployment& deployment) {
  constexpr int kIds = 50'000'000;
  const BootTime began = ReadBootClock();
  test::MustExecute(Words{"sh", "-c", R"(exec "$@" >/dev/null)", "sh"} +
                    deployment.Cli({"next", "orders", "-n", std::to_string(kIds)}));
  fmt::print("`idlease next -n {}`: {:.0f} IDs a second\n", kIds,
             kIds / std::chrono::duration<double>(ReadBootClock() - began).count());
}

bool Benchmark() {
  test::Deployment deployment({.zookeepers = 1});
  deployment.CreateSequences();
  deployment.Next("orders");
  deployment.Next("events");
  const test::Process& agent = deployment.agents[0].process;

  // Debian's server is one program with several names. Its package of tools has it without the service.
  const Path redis_socket = deployment.home / "redis.sock";
  test::Process redis(
      {"bash", "-c", R"(exec -a redis-server redis-check-rdb "$@")", "bash", "--port", "0", "--unixsocket",
       redis_socket, "--save", "", "--appendonly", "no", "--dir", deployment.home.path()},
      deployment.home / "redis.log");
  redis.Start();
  if (!test::Eventually([&] { return static_cast<bool>(ConnectUnix(redis_socket, 1s)); }))
    throw std::runtime_error(redis.Log());
  const std::int64_t idle = agent.ResidentBytes();
  fmt::print("Idle and resident: agent {} kB (the limit is {}), Redis {} kB\n\n", idle / 1000,
             kMostIdleBytes / 1000, redis.ResidentBytes() / 1000);

  Pin(agent.pid(), 0);
  Pin(redis.pid(), 0);
  Pin(0, 1);
  const Words incr{"INCR", "orders"};
  const Words script{
      "EVAL",
      "local l=redis.call('INCRBY','orders',1000) local t={} for i=1,1000 do t[i]=l-1000+i end return t",
      "0"};
  const std::vector<Case> cases{
      {"`INCR`, 1 connection", {incr, 1, 1}, incr, 1.0},
      {"`INCR`, 50 connections", {incr, 50, 1}, incr, 1.0},
      {"`INCR`, 50 connections, pipeline 16", {incr, 50, 16}, incr},
      {"`INCR`, 50 connections, pipeline 64", {incr, 50, 64}, incr, 2.5},
      {"`INCR`, 50 connections, pipeline 512", {incr, 50, 512}, incr},
      {"`LPOP`, 50 connections, pipeline 64", {{"LPOP", "orders"}, 50, 64}, incr, 2.5},
      {"`LPOP` of 1,000, 8 connections", {{"LPOP", "orders", "1000"}, 8, 1}, script},
      {"Snowflake `LPOP`, 1 connection", {{"LPOP", "events"}, 1, 1}, incr},
      {"Snowflake `LPOP`, 50 connections, pipeline 64", {{"LPOP", "events"}, 50, 64}, incr},
  };
  fmt::print(
      "| Work | idlease, IDs/s (busy) | Redis, IDs/s (busy) | Ratio (range) | Target "
      "|\n|---|--:|--:|--:|--:|\n");
  bool met = idle < kMostIdleBytes;
  for (const Case& test : cases)
    met = Compare(test, {deployment.Socket(), agent.pid()}, {redis_socket, redis.pid()}) && met;
  fmt::print("\n");
  TimeCommand(deployment);
  return met;
}

}  // namespace
}  // namespace idlease::bench

int main() try { return idlease::bench::Benchmark() ? 0 : 1; } catch (const std::exception& error) {
  std::fprintf(stderr, "bench: %s\n", error.what());
  return 1;
}
