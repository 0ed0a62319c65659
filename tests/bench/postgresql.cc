// The PostgreSQL extension, beside PostgreSQL's own sequences.
#include "common/base/text.h"
#include "tests/bench/rig.h"
#include "tests/support/dialogue.h"
#include "tests/support/postgres.h"

namespace idlease::bench {
namespace {

constexpr int kCalls = 8;  // In each row, so that they outweigh the loop.
constexpr int kLoopRows = 100'000;
constexpr int kInsertRows = 50'000;

Seconds TimeQuery(test::Dialogue& session, const std::string& sql) {
  return Time([&] { CHECK(session.Ask(sql + " \\gset\n\\echo done") == "done"); });
}

// The calls a second, once the time of the same query without them is taken off.
std::function<Round()> Calling(test::Dialogue& session, const std::string& call) {
  const auto query = [](const std::string& value) {
    return fmt::format("SELECT max(greatest({})) FROM (SELECT generate_series(1, {}::bigint) AS n) loop",
                       Join(Words(kCalls, value), ", "), kLoopRows);
  };
  return [=, &session] {
    return Round{kCalls * kLoopRows /
                 (TimeQuery(session, query(call)) - TimeQuery(session, query("n"))).count()};
  };
}

std::function<Round()> InsertingInBulk(test::Dialogue& session, const std::string& table) {
  return [=, &session] {
    CHECK(session.Ask(fmt::format("TRUNCATE {}; SELECT 1;", table)) == "1");
    const std::string insert =
        fmt::format("INSERT INTO {} (n) SELECT generate_series(1, {}); SELECT 1 AS one", table, kInsertRows);
    return Round{kInsertRows / TimeQuery(session, insert).count()};
  };
}

std::function<Round()> InsertingFromMany(const test::Postgres& database, const std::string& table) {
  return [=, &database] {
    database.Run("TRUNCATE " + table);
    return Round{database.Bench(fmt::format("INSERT INTO {} (n) VALUES (1)", table), 8)};
  };
}

}  // namespace

void MeasurePostgres(Report& report) {
  const Rig rig;
  rig.UseBothCores();
  const test::Postgres database({"-c", "synchronous_commit=off", "-c", "jit=off", "-c", "autovacuum=off",
                                 "-c", "idlease.socket_dir=" + rig.deployment.agents[0].directory.string()});
  database.Run(R"(
    CREATE EXTENSION idlease;
    CREATE SEQUENCE plain;
    CREATE SEQUENCE cached CACHE 1000;
    CREATE TABLE ours (id bigint PRIMARY KEY DEFAULT idlease.next('orders'), n int);
    CREATE TABLE theirs (id bigserial PRIMARY KEY, n int);)");
  test::Dialogue session(database.Psql());

  report.BeginGroup("The PostgreSQL extension");
  const Contender cached{"`nextval`, `CACHE 1000`", Calling(session, "nextval('cached')")};
  report.Compare("`idlease.next`, range, net of the loop", Calling(session, "idlease.next('orders')"),
                 {{cached.name, cached.run, 2}, {"`nextval`", Calling(session, "nextval('plain')"), 5}});
  report.Compare("`idlease.next`, Snowflake, net of the loop", Calling(session, "idlease.next('events')"),
                 {cached});
  report.Compare("Inserts of 50,000 rows", InsertingInBulk(session, "ours"),
                 {{"`bigserial`", InsertingInBulk(session, "theirs"), 1}});
  report.Compare("Single inserts, 8 connections", InsertingFromMany(database, "ours"),
                 {{"`bigserial`", InsertingFromMany(database, "theirs"), 1}}, 15);
}

}  // namespace idlease::bench
