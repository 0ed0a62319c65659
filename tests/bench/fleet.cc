// The allocators under many agents.
#define THREADED
#include <zookeeper/zookeeper.h>

#include <deque>

#include "agent/shell/driver.h"
#include "common/api/status.h"
#include "common/io/host.h"
#include "tests/bench/replies.h"
#include "tests/bench/report.h"
#include "tests/support/admin.h"

namespace idlease::bench {
namespace {

// What one would write without idlease: read the counter, then compare and set it.
Contender PlainLoop(const test::ZooKeeper& zookeeper) {
  zoo_set_debug_level(ZOO_LOG_LEVEL_ERROR);
  const std::shared_ptr<zhandle_t> handle(
      zookeeper_init2(zookeeper.Address().c_str(), nullptr, 30'000, nullptr, nullptr, 0, [](const char*) {}),
      zookeeper_close);
  CHECK(test::Eventually([&] {
    return zoo_create(handle.get(), "/plain", "0", 1, &ZOO_OPEN_ACL_UNSAFE, 0, nullptr, 0) == ZOK;
  }));
  const auto lease = [handle] {
    std::array<char, 32> text{};
    int size = text.size() - 1;
    Stat stat{};
    CHECK(zoo_get(handle.get(), "/plain", 0, text.data(), &size, &stat) == ZOK);
    const std::string next = std::to_string(std::stoll(text.data()) + 1'000'000);
    CHECK(zoo_set(handle.get(), "/plain", next.data(), static_cast<int>(next.size()), stat.version) == ZOK);
  };
  for (int warming = 0; warming < 3'000; ++warming) lease();
  return {"One client's read, then compare-and-set",
          [lease] {
            return Round{500 / Time([&] {
                                 for (int i = 0; i < 500; ++i) lease();
                               }).count()};
          },
          10};
}

// Each of many agents asks for a block as soon as it has one, half of them at each allocator.
class Leasers {
 public:
  explicit Leasers(const test::Deployment& deployment) {
    while (clients_.size() < 400) clients_.emplace_back(loop_, test::AccessTo(deployment));
  }

  Round Run() {
    const std::int64_t before = leases_;
    end_ = ReadBootClock() + 2s;
    const Seconds took = Time([&] {
      for (std::size_t i = 0; i < clients_.size(); ++i) Ask(i);
      loop_.RunUntil([&] { return in_flight_ == 0; });
    });
    if (ids_.CountDuplicates() > 0) throw std::runtime_error("two leases overlap");
    return {static_cast<double>(leases_ - before) / took.count()};
  }

 private:
  void Ask(std::size_t client) {
    const std::string name = fmt::format("agent{}", client);
    ++in_flight_;
    clients_[client].Call(
        client % 2,
        Exchange{.agent = {name, name, name, "1"},
                 .time = ReadWallClock(),
                 .asks = {{.sequence = "orders", .ids = 1}}},
        30s, [this, client](const Result<ExchangeReply>& reply) {
          --in_flight_;
          if (const std::vector<Answer> answers = Must(reply).answers; !answers.empty() && answers[0].block) {
            ids_.AddRun(answers[0].block->first, answers[0].block->last - answers[0].block->first + 1);
            ++leases_;
          }
          if (ReadBootClock() < end_) Ask(client);
        });
  }

  EventLoop loop_;
  std::deque<ApiClient> clients_;
  test::IdSet ids_;
  std::int64_t leases_ = 0;
  int in_flight_ = 0;
  BootTime end_;
};

// Real agents in all but their sockets, on one thread.
class Crowd {
 public:
  Crowd(const test::Deployment& deployment, const ApiAccess& access, std::size_t size, const Words& preload,
        std::chrono::microseconds spread)
      : recall_file_(Must(RecallFile::Open(deployment.home / "recall"))) {
    while (agents_.size() < size) {
      const std::string name = fmt::format("{}-{}", preload.back(), agents_.size());
      Agent& agent =
          agents_.emplace_back(AgentConfig{{name, name, name, "1"}, Words(access.allocators.size()), preload},
                               agents_.size(), FillRandomly);
      Driver& driver =
          drivers_.emplace_back(loop, agent, access, recall_file_, filters_, GenerationCounter());
      loop.After(spread * std::ssize(agents_) / static_cast<std::int64_t>(size),
                 [&driver] { driver.Act(ReadBootClock()); });
    }
  }

  void AwaitReady() {
    std::size_t ready = 0;
    loop.RunUntil(
        [&] {
          while (ready < agents_.size() && agents_[ready].CheckReady(ReadBootClock())) ++ready;
          return ready == agents_.size();
        },
        120s);
    if (ready < agents_.size()) Must(agents_[ready].CheckReady(ReadBootClock()));
  }

  // Each draws one ID of the sequence.
  std::vector<std::int64_t> Draw(const std::string& sequence) {
    std::vector<std::int64_t> ids;
    for (Agent& agent : agents_) {
      Order order;
      order.Begin(sequence, Form::kList, 1, ReadBootClock());
      while (!Must(agent.Fill(order, ReadClocks()))) loop.RunUntil([] { return false; }, 1ms);
      ids.push_back(order.runs[0].first);
    }
    return ids;
  }

  EventLoop loop;

 private:
  RecallFile recall_file_;
  FilterCache cache_;
  FilterLoader filters_{loop, cache_, std::nullopt};
  std::deque<Agent> agents_;
  std::deque<Driver> drivers_;
};

}  // namespace

void MeasureFleet(Report& report) {
  const test::Deployment deployment({.zookeepers = 3, .allocators = 2, .agents = 0});
  deployment.Do({"sequence", "create", "orders"});
  deployment.Do({"sequence", "create", "photos", "--kind", "snowflake", "--layout", "instagram"});
  StartLog(LogFormat::kText);
  report.BeginGroup("The fleet, with three ZooKeeper servers and two allocators");
  {
    Leasers leasers(deployment);
    report.Compare(
        "Leases of one sequence", [&] { return leasers.Run(); }, {PlainLoop(*deployment.zookeeper)}, 9);
  }

  {
    Crowd crowd(deployment, test::AccessTo(deployment), 1'000, {"orders", "photos"}, 0s);
    const Seconds took = Time([&] { crowd.AwaitReady(); });
    std::set<int> workers;
    for (const std::int64_t id : crowd.Draw("photos"))
      workers.insert(Must(Must(FindLayout("instagram")).Decode(id)).worker);
    const std::vector<std::int64_t> ids = crowd.Draw("orders");
    if (workers.size() != 1'000 || std::set(ids.begin(), ids.end()).size() != 1'000)
      throw std::runtime_error("two agents share a lease");
    report.AtMost("1,000 agents start at once, and each holds a block and a worker ID", took.count(), 5, "s");
  }
  ApiAccess only_first = test::AccessTo(deployment);
  only_first.allocators.resize(1);
  Crowd crowd(deployment, only_first, 10'000, {"orders"}, 10s);
  crowd.AwaitReady();
  const test::Process& allocator = deployment.allocators[0].process;
  crowd.loop.RunUntil([] { return false; }, 5s);
  const Seconds before = CpuTime(allocator.pid());
  crowd.loop.RunUntil([] { return false; }, 20s);
  report.AtMost("10,000 agents report to one allocator", (CpuTime(allocator.pid()) - before) / 20s, 0.5,
                "of a core");
  report.AtMost("Its memory then", static_cast<double>(allocator.ResidentBytes()) / 1e6, {}, "MB");
  if (test::Admin(deployment).Call(GetStatus())->agents.live < 10'000)
    throw std::runtime_error("not every agent is reporting");
}

}  // namespace idlease::bench
