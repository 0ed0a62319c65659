// Numbers over the sockets, beside Redis, PostgreSQL, nginx and the kernel's floor.
#include "common/base/text.h"
#include "tests/bench/peers.h"
#include "tests/bench/rig.h"
#include "tests/support/postgres.h"

namespace idlease::bench {
namespace {

// pgbench has its own generator, and runs for whole seconds.
Contender Selecting(const test::Postgres& database, const std::string& query, int connections,
                    double ids_each) {
  return {"PostgreSQL, `nextval`",
          [=, &database] { return Round{ids_each * database.Bench(query, connections)}; },
          {},
          8};
}

}  // namespace

void MeasureServing(Report& report) {
  const Rig rig;
  const Peer redis(Peer::Kind::kRedis);
  const Peer durable(Peer::Kind::kDurableRedis);
  const Peer nginx(Peer::Kind::kNginx);
  const Peer echo(Peer::Kind::kEcho);
  Pin(getpid(), kServerCore);
  const test::Postgres database({"-c", "synchronous_commit=off"});
  Pin(getpid(), kCallerCore);
  database.Run("CREATE SEQUENCE orders CACHE 1000");

  const auto work = [](const Words& command, int connections, int pipeline = 1,
                       Expect expect = Expect::kNumbers) {
    return Work{{RespRequest(command)}, expect, connections, pipeline};
  };
  const Words incr{"INCR", "orders"};
  report.BeginGroup("Numbers over the sockets");
  for (const int connections : {1, 50}) {
    const Work one = work(incr, connections);
    report.Compare("`INCR`, " + Count(static_cast<std::size_t>(connections), "connection"), rig.Doing(one),
                   {redis.Doing(one, 1), echo.Doing(work(incr, connections, 1, Expect::kEcho), 0.9),
                    durable.Doing(one, 3), Selecting(database, "SELECT nextval('orders')", connections, 1)});
  }
  for (const auto& [pipeline, target] : {std::pair(16, 2), {64, 3}, {512, 4}}) {
    const Work piped = work(incr, 50, pipeline);
    report.Compare(fmt::format("`INCR`, 50 connections, pipeline {}", pipeline), rig.Doing(piped),
                   {redis.Doing(piped, target)});
  }
  report.Compare("`LPOP`, 50 connections, pipeline 64", rig.Doing(work({"LPOP", "orders"}, 50, 64)),
                 {redis.Doing(work(incr, 50, 64), 3)});

  Contender script = redis.Doing(
      work(
          {"EVAL",
           "local l=redis.call('INCRBY','orders',1000) local t={} for i=1,1000 do t[i]=l-1000+i end return t",
           "0"},
          8),
      8);
  script.name = "Redis, a Lua script";
  report.Compare(
      "Lists of 1,000, 8 connections", rig.Doing(work({"LPOP", "orders", "1000"}, 8)),
      {script, Selecting(database, "SELECT nextval('orders') FROM generate_series(1, 1000)", 8, 1000)});
  report.Compare("Snowflake, 1 connection", rig.Doing(work({"LPOP", "events"}, 1)),
                 {redis.Doing(work(incr, 1))});
  report.Compare("Snowflake, lists of 1,000", rig.Doing(work({"LPOP", "events", "1000"}, 8, 4)),
                 {{"The cap of one worker ID", [] { return Round{4'096'000}; }, 16 / 4.096}});
  const std::string get = HttpGet("/v1/ids/orders");
  report.Compare("HTTP, 50 connections", rig.Doing({{get}, Expect::kHttpNumbers, 50}),
                 {nginx.Doing({{get}, Expect::kHttpAnything, 50}, 0.9)});
}

}  // namespace idlease::bench
