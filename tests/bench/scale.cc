// The footprint, and each command and endpoint at a small size and a very large one.
#include <fstream>
#include <thread>

#include "common/api/sequences.h"
#include "common/base/random.h"
#include "common/ids/numerals.h"
#include "common/io/unix_socket.h"
#include "tests/bench/peers.h"
#include "tests/bench/rig.h"
#include "tests/support/admin.h"

namespace idlease::bench {
namespace {

double Millis(const std::function<void()>& work, std::size_t runs = 3) {
  std::vector<double> times;
  while (times.size() < runs) times.push_back(1e3 * Time(work).count());
  return Median(times);
}

void Type(const test::Deployment& deployment, std::string_view command) {
  const std::vector<std::string_view> words = SplitWords(command);
  deployment.Do({words.begin(), words.end()});
}

void MeasureFootprint(Rig& rig, Report& report) {
  report.BeginGroup("Footprint");
  const Peer redis(Peer::Kind::kRedis);
  rig.deployment.Next("orders");
  rig.deployment.Next("events");
  const Seconds before = CpuTime(rig.agent.pid());
  std::this_thread::sleep_for(20s);
  report.AtMost("An idle agent's CPU", 100 * ((CpuTime(rig.agent.pid()) - before) / 20s), 0.1, "%");
  const std::int64_t idle = rig.agent.ResidentBytes();
  report.AtMost("Its memory, beside an idle Redis's", static_cast<double>(idle) / 1e6,
                static_cast<double>(redis.process().ResidentBytes()) / 1e6, "MB");
  {
    std::vector<Descriptor> connections;
    while (connections.size() < 10'000) {
      CHECK(test::SendAll(connections.emplace_back(rig.At("agent.sock").connect()), "LPOP orders\r\n"));
      CHECK(test::ReceiveUntil(connections.back(), "\r\n").starts_with('$'));
    }
    report.AtMost("Each of 10,000 idle connections",
                  static_cast<double>(rig.agent.ResidentBytes() - idle) / 1e7, 8, "kB");
  }
  std::vector<double> starts;
  while (starts.size() < 9) {
    rig.agent.Stop();
    starts.push_back(Millis(
        [&] {
          rig.agent.Start();
          while (!ConnectUnix(rig.deployment.Socket(), 1s)) std::this_thread::sleep_for(200us);
          CHECK(test::Talk(rig.deployment.Socket(), "LPOP orders\r\n").starts_with('$'));
        },
        1));
  }
  report.AtMost("From an agent's start to its first ID", Median(starts), 50, "ms");
  Pin(rig.agent.pid(), kServerCore);
}

void MeasureTaken(Rig& rig, Report& report) {
  const Path file = rig.deployment.home / "taken";
  {
    std::ofstream out(file);
    const Numerals numerals(kBase62, 7);
    Random random(1);
    for (int i = 0; i < 100'000'000; ++i)
      out << numerals.Text(random.Between<std::int64_t>(0, 3'521'614'606'207)) << '\n';
  }
  const Path cache = rig.deployment.home / "filters";
  report.AtMost("`sequence create --taken`, of 100 million codes",
                Time([&] {
                  rig.deployment.Do({"sequence", "create", "legacy", "--kind", "code", "--taken", file,
                                     "--filter-dir", cache});
                }).count(),
                {}, "s");
  report.AtMost("Its filter",
                static_cast<double>(std::filesystem::directory_iterator(cache)->file_size()) / 1e6, 201,
                "MB");
  rig.agent.command = rig.agent.command + Words{"--filter-dir", cache};
  rig.agent.Restart();
  rig.deployment.AwaitReady();
  report.AtMost("The first code, for which the agent loads it",
                Millis([&] { rig.deployment.Do({"next", "legacy"}); }, 1), {}, "ms");
  Pin(rig.agent.pid(), kServerCore);
  report.AtMost("Codes through that filter, in lists of 1,000",
                rig.Doing({{RespRequest({"LPOP", "legacy", "1000"})}, Expect::kTexts, 8})().per_second, {},
                "a second");
}

// Brings the cluster to so many sequences, all in use on the agent, and "ledger" to so many leases.
void Grow(const Rig& rig, int from, int sequences, int leases) {
  test::Admin admin(rig.deployment);
  std::string commands;
  for (int i = from; i < sequences; ++i) {
    Must(admin.Call(CreateSequence{.name = fmt::format("s{}", i),
                                   .settings = {{"start", fmt::format("{}000000000", i + 1)}}}));
    commands += fmt::format("INCR s{}\n", i);
  }
  CHECK(std::ranges::count(test::Talk(rig.deployment.Socket(), commands), ':') == sequences - from);
  const Exchange many{.agent = {"bulk", "bulk", "bulk", "1"},
                      .asks = std::vector<Ask>(250, {.sequence = "ledger", .ids = 1}),
                      .leaving = true};
  while (Must(admin.Call(ShowSequence{.name = "ledger"})).next <= leases) Must(admin.Call(many));
}

}  // namespace

void MeasureScale(Report& report) {
  Rig rig;
  MeasureFootprint(rig, report);
  MeasureTaken(rig, report);
  Pin(getpid(), std::nullopt);
  test::Deployment& deployment = rig.deployment;
  deployment.Do({"sequence", "create", "ledger", "--block-size", "1"});
  const Words commands{"status",
                       "capacity",
                       "capacity s1",
                       "sequence list",
                       "sequence show s1",
                       "sequence create s1 --start 2000000000",
                       "agent list",
                       "worker list events",
                       "events",
                       "whois ledger 500",
                       "lease list",
                       "lease list ledger",
                       "lease list ledger --agent nobody",
                       "token list",
                       "next s1",
                       "decode events 1",
                       "wait",
                       "recover"};

  struct Row {
    std::string name;
    std::optional<double> most;
    std::vector<double> values;
  };
  std::vector<Row> rows;
  for (const auto& [from, sequences, leases] : {std::tuple(0, 1'000, 100'000), {1'000, 10'000, 1'000'000}}) {
    Grow(rig, from, sequences, leases);
    std::size_t index = 0;
    const auto note = [&](const std::string& name, double value, std::optional<double> most = {}) {
      if (index == rows.size()) rows.push_back({name, most});
      rows[index++].values.push_back(value);
    };
    note("The first `status` after the new sequences have all leased, ms",
         Millis([&] { deployment.Do({"status"}); }, 1), 1'000);
    for (const std::string& command : commands) {
      note("`" + command + "`, ms", Millis([&] { Type(deployment, command); }), 1'000);
    }
    for (const std::string command :
         {"sequence set s2 --reserve 1h", "sequence pause s2", "sequence resume s2",
          "token create extra --role viewer", "token revoke extra"}) {
      note("`" + command + "`, until all have confirmed it, ms",
           Millis([&] { Type(deployment, command + " --yes"); }, 1));
    }
    const Path backup = deployment.home / "backup";
    note("`backup`, ms", Millis([&] { deployment.Do({"backup", backup}); }, 1));
    {
      const test::Deployment target({.agents = 0});
      note("`restore` into SQLite, ms",
           Millis([&] { target.Do({"restore", backup, "--replace", "--yes"}); }, 1));
      note("`recover` after it, ms",
           Millis([&] { Type(target, "recover --margin 1000 --hold-workers 0s --yes"); }, 1));
    }
    note("The agent's `/readyz`, ms",
         Millis([&] { test::Talk(deployment.agents[0].directory / "http.sock", HttpGet("/readyz")); }));
    note("The agent's `/metrics`, ms",
         Millis([&] { test::Talk(deployment.agents[0].directory / "http.sock", HttpGet("/metrics")); }));
    const std::string scrape = fmt::format("GET /metrics HTTP/1.0\r\nAuthorization: Bearer {}\r\n\r\n",
                                           test::AccessTo(deployment).token.Get());
    note("The allocator's `/metrics`, ms",
         Millis([&] { test::Talk(test::ConnectLoopback(deployment.allocators[0].port), scrape); }));
    const Seconds before = CpuTime(rig.agent.pid());
    std::this_thread::sleep_for(5 * kReportInterval);
    note("The agent's CPU for each report, ms", (CpuTime(rig.agent.pid()) - before) / 5ms);
    note("An allocator's start, ms", Millis(
                                         [&] {
                                           deployment.allocators[0].process.Restart();
                                           CHECK(test::Eventually([&] { return deployment.IsReady(0); }));
                                         },
                                         1));
    Pin(getpid(), kCallerCore);
    Words each;
    for (int i = 0; i < sequences; ++i) each.push_back(RespRequest({"LPOP", fmt::format("s{}", i)}));
    note("IDs a second, each from another sequence, pipeline 64",
         rig.Doing({each, Expect::kTexts, 50, 64})().per_second);
    note("IDs a second, with a connection for each sequence",
         rig.Doing({{RespRequest({"INCR", "orders"})}, Expect::kNumbers, sequences})().per_second);
    Pin(getpid(), std::nullopt);
  }
  report.BeginGroup("With 10,000 sequences and a million leases");
  for (const Row& row : rows) {
    fmt::print("| {} | {} | A tenth of the size | {} | | {} |\n", row.name, Figure(row.values[1]),
               Figure(row.values[0]),
               row.most ? "under " + Figure(*row.most) + report.Judge(row.values[1] <= *row.most) : "");
  }
}

}  // namespace idlease::bench
