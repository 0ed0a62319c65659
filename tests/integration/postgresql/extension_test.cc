// The extension, and the steps in docs/postgresql.md.
#include <csignal>

#include "tests/integration/postgresql/releases.h"
#include "tests/support/dialogue.h"
#include "tests/support/snippets.h"

namespace idlease::test {
namespace {

class Extension : public OnEachRelease {
 protected:
  Words Options() const override {
    return OnEachRelease::Options() +
           Words{"-c", "idlease.socket_dir=" + deployment.agents[0].directory.string()};
  }

  void Install() {
    deployment.CreateSequences();
    Run("CREATE EXTENSION idlease; CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT "
        "idlease.next('orders'), note text);");
  }
  testing::AssertionResult FailsWith(const std::string& sql, std::string_view state_and_cause) const {
    return Exits(database->Try("\\set VERBOSITY verbose\n" + sql), 3, state_and_cause);
  }
  static std::string Guide(const std::string& name, const Replacements& replacements = {}) {
    return Snippet("docs/postgresql.md", name, replacements);
  }

  static constexpr const char* kInsert =
      "INSERT INTO orders (note) SELECT 'new' FROM generate_series(1, 20000);";

  Deployment deployment;
  Process& agent = deployment.agents[0].process;
};
INSTANTIATE_FOR_EACH_RELEASE(Extension);

TEST_P(Extension, FillsColumnsOfEveryKindForInsertAndCopy) {
  deployment.CreateSequences();
  deployment.Do({"sequence", "create", "links", "--kind", "code"});
  Run("CREATE ROLE shop;" + Guide("install.sql") + Guide("defaults.sql"));
  EXPECT_EQ(Run("INSERT INTO orders (customer) VALUES ('a');\nCOPY orders (customer) FROM stdin;\nb\nc\n\\.\n"
                "SELECT id, length(code), substr(public_id::text, 15, 1) FROM orders ORDER BY id"),
            "1,7,7\n2,7,7\n3,7,7\n");
  deployment.Do({"sequence", "create", "top", "--start", std::to_string(kInt64Max), "--max", "int64"});
  EXPECT_EQ(Run("SELECT idlease.next('top'), length(idlease.next_text('ulid')), "
                "substr(idlease.next_uuid('uuid4')::text, 15, 1)"),
            "9223372036854775807,26,4\n");
  // One call site with a name that changes, and more sequences than a backend keeps cursors for.
  EXPECT_EQ(Run(R"(
    CREATE FUNCTION draw(name text) RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN idlease.next(name); EXCEPTION WHEN undefined_object THEN RETURN NULL; END';
    SELECT count(DISTINCT id), count(*) FILTER (WHERE id > 1e15)
    FROM (SELECT draw((ARRAY['orders', 'events', 'none' || n])[1 + n % 3]) AS id FROM generate_series(1, 900) n) drawn)"),
            "600,300\n");
}

TEST_P(Extension, ReadsSnowflakeTimesAsTheCommandDoes) {
  Install();
  deployment.Do({"sequence", "create", "custom", "--kind", "snowflake", "--epoch", "2024-05-01", "--bits",
                 "39,0,8,16", "--tick", "10ms"});
  for (const auto& [name, flags] : Replacements{
           {"events", ""}, {"custom", ", epoch => '2024-05-01', bits => '39,0,8,16', tick => '10ms'"}}) {
    const std::string id = std::to_string(deployment.Next(name));
    const std::string time = Replace(At(deployment.Do({"decode", name, id, "--json"}), "/time"), '"', '\'');
    EXPECT_EQ(Run(fmt::format("SELECT idlease.time_of({0}{1}) = {2}, idlease.first_id({2}{1}) <= {0}, "
                              "idlease.first_id({2}::timestamptz + '1 us'{1}) > {0}",
                              id, flags, time)),
              "t,t,t\n");
  }
  EXPECT_EQ(Run("SELECT idlease.time_of(175928847299117063, 'discord') = '2016-04-30 11:18:25.796Z', "
                "idlease.first_id('-infinity'), idlease.first_id('infinity')"),
            "t,0,9223372036854775807\n");
  const std::string plan = Run(Guide("partitions.sql", {{"SELECT count", "EXPLAIN SELECT count"}}));
  EXPECT_TRUE(plan.contains("messages_2027") && !plan.contains("messages_2028")) << plan;
  EXPECT_TRUE(FailsWith("SELECT idlease.time_of(-1)", "22023"));
  EXPECT_TRUE(FailsWith("SELECT idlease.time_of(1, 'twiter')", "not one of"));
  EXPECT_TRUE(FailsWith("SELECT idlease.first_id(now(), tick => '0s')", "22023"));
}

TEST_P(Extension, EachRefusalHasItsSqlStateAndOnlyGrantedRolesDraw) {
  Install();
  deployment.Do({"sequence", "create", "tiny", "--max", "2"});
  deployment.Do({"sequence", "create", "slow", "--max-rate", "10"});
  deployment.Do({"sequence", "pause", "events"});
  EXPECT_TRUE(FailsWith("SELECT idlease.next('ordrs')", "42704: idlease: NOSEQ"));
  EXPECT_TRUE(FailsWith("SELECT idlease.next('uuid7')", "42804: idlease: WIDE"));
  EXPECT_TRUE(FailsWith("SELECT idlease.next_uuid('v4')", "22023"));
  EXPECT_TRUE(
      FailsWith("SELECT idlease.next('tiny') FROM generate_series(1, 3)", "2200H: idlease: EXHAUSTED"));
  EXPECT_TRUE(
      FailsWith("SELECT idlease.next('slow') FROM generate_series(1, 10000)", "53400: idlease: THROTTLED"));
  EXPECT_TRUE(FailsWith("SELECT idlease.next('events')", "55000: idlease: PAUSED"));
  EXPECT_TRUE(FailsWith("SELECT idlease.next(NULL)", "22004"));
  EXPECT_TRUE(FailsWith("SELECT idlease.next(repeat('x', 100000))", "22023"));
  EXPECT_TRUE(
      FailsWith("SELECT idlease.next('orders'); SET idlease.socket_dir = '/nowhere'; SET idlease.timeout = "
                "50; SELECT idlease.next('orders')",
                "58000: idlease: UNREACHABLE cannot connect to /nowhere"));

  Run("CREATE ROLE shop; GRANT INSERT ON orders TO shop");
  EXPECT_TRUE(FailsWith("SET ROLE shop; INSERT INTO orders DEFAULT VALUES",
                        "42501: permission denied for function next"));
  EXPECT_TRUE(FailsWith("SET ROLE shop; SELECT idlease.next_text('orders')", "42501"));
  EXPECT_TRUE(FailsWith("SET ROLE shop; SELECT idlease.time_of(1); SET idlease.socket_dir = '/tmp'",
                        "42501: permission denied to set"));
  Run(Guide("install.sql", {{"CREATE EXTENSION idlease;", ""}}) +
      "SET ROLE shop; INSERT INTO orders DEFAULT VALUES");

  deployment.allocators[0].process.Kill();
  agent.Restart();
  EXPECT_TRUE(FailsWith("SELECT idlease.next('orders')", "53000: idlease: UNAVAILABLE"));
}

TEST_P(Extension, AWaitCanBeCancelledAndABackendOutlivesTheAgent) {
  Install();
  Dialogue session(database->Psql() + Words{"-v", "ON_ERROR_STOP=0"});
  const std::string pid = session.Ask("SET idlease.timeout = '1d'; SELECT pg_backend_pid();");
  const std::string draw = "SELECT idlease.next('orders') AS id \\gset\n\\echo :SQLSTATE";
  agent.Signal(SIGSTOP);
  EXPECT_EQ(session.Ask("SET statement_timeout = 200;" + draw), "57014");
  session.Say("RESET statement_timeout;" + draw);
  EXPECT_TRUE(Eventually([&] {
    return Run("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE state = 'active' AND query LIKE "
               "'SELECT idlease%'") == "t\n";
  }));
  EXPECT_EQ(session.Hear(), "57014");
  session.Say(draw);
  agent.Kill();
  agent.Start();
  EXPECT_EQ(session.Hear(), "00000");

  EXPECT_EQ(session.Ask(std::string(kInsert) + "SELECT pg_backend_pid();"), pid);
  deployment.Do({"sequence", "set", "orders", "--floor", "50000000", "--yes"});
  EXPECT_EQ(session.Ask("SELECT idlease.next('orders');"), "50000000");
  EXPECT_FALSE(Has(database->Log(), "terminated by signal"));
}

TEST_P(Extension, ShortConnectionsWasteNothingAndParallelWorkersRepeatNothing) {
  Install();
  WriteFile(deployment.home / "insert.sql", "INSERT INTO orders DEFAULT VALUES");
  MustExecute(database->Client("pgbench") +
              Words{"-n", "--connect", "-c2", "-t100", "-f", deployment.home / "insert.sql"});
  EXPECT_EQ(Run("SELECT count(*), max(id) FROM orders"), "200,200\n");

  const std::string query =
      "SELECT idlease.next('orders') AS id, idlease.next_text('events') AS event FROM many";
  const std::string printed =
      Run("CREATE TABLE many AS SELECT generate_series(1, 300000); SET parallel_setup_cost = 0; SET "
          "parallel_tuple_cost = 0;"
          "SET min_parallel_table_scan_size = 0; SELECT count(idlease.next('orders')) FROM "
          "generate_series(1, 20000);"
          "EXPLAIN (ANALYZE, VERBOSE) CREATE TABLE drawn AS " +
          query + "; SELECT count(DISTINCT id), count(DISTINCT event) FROM drawn");
  EXPECT_TRUE(Has(printed, "Workers Launched: 2"));
  EXPECT_GT(printed.rfind("idlease.next("), printed.find("Parallel Seq Scan")) << printed;
  EXPECT_TRUE(printed.ends_with("\n300000,300000\n")) << printed;
}

TEST_P(Extension, ARestoredDumpAClonedShardAndAPromotedStandbyRepeatNothing) {
  Install();
  Dialogue session(database->Psql());  // It holds IDs while the copies are made.
  EXPECT_EQ(session.Ask(kInsert + std::string("SELECT 1;")), "1");
  const Deployment::Daemon& other_host = deployment.AddAgent();
  deployment.Next("orders", 1);
  const Words elsewhere{"-c", "fsync=off", "-c", "idlease.socket_dir=" + other_host.directory.string()};
  const Postgres shard(*database, {}, elsewhere);
  const Postgres standby(*database, {"--write-recovery-conf"}, Options());
  Run("CREATE DATABASE restored");
  database->Run(MustExecute(database->Client("pg_dump")), "restored");

  standby.Run("SELECT idlease.next('orders'); SELECT pg_promote();");
  EXPECT_EQ(session.Ask(kInsert + std::string("SELECT 2;")), "2");
  const std::string more = "TRUNCATE orders;" + std::string(kInsert) + "SELECT id FROM orders";
  const Words ids = Lines(Run("SELECT id FROM orders") + shard.Run(more) + standby.Run(more) +
                          database->Run(more, "restored"));
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), 100'000U);
}

TEST_P(Extension, TheGuideMovesANearlyFullSerialAndWidensItUnderLiveInserts) {
  Run(R"(
    CREATE ROLE shop;
    CREATE TABLE orders (id serial PRIMARY KEY);
    CREATE TABLE order_lines (order_id int NOT NULL REFERENCES orders);
    SELECT setval('orders_id_seq', 2000000000);
    INSERT INTO orders SELECT FROM generate_series(1, 25000);
    INSERT INTO order_lines SELECT id FROM orders;)" +
      Guide("install.sql"));
  WriteFile(deployment.home / "insert.sql",
            "WITH o AS (INSERT INTO orders DEFAULT VALUES RETURNING id) INSERT INTO order_lines (order_id) "
            "SELECT id FROM o");
  Process writers(database->Client("pgbench") +
                      Words{"-n", "-c2", "-R300", "-T600", "-f", deployment.home / "insert.sql"},
                  deployment.home / "writers.log");
  writers.Start();
  const auto await_ids = [&](const std::string& where) {
    EXPECT_TRUE(Eventually([&] { return Run("SELECT count(*) > 20 FROM orders WHERE " + where) == "t\n"; }))
        << where << writers.Log();
  };
  const auto shell = [&](const std::string& page, const std::string& name) {
    const Replacements commands{{"idlease sequence", Join(deployment.Cli({"--yes", "sequence"}), " ")},
                                {"psql ", Join(database->Client("psql"), " ") + " "},
                                {"/usr/share/doc/idlease", SourcePath("scripts")},
                                {" shop", " postgres"}};
    return MustExecute({"env", "-C", deployment.home.path(), "bash", "-ec", Snippet(page, name, commands)});
  };

  await_ids("id > 2000025000");
  EXPECT_TRUE(Has(shell("docs/widening.md", "audit.sh"), "emergency"));
  Run(Guide("fence.sql"));
  shell("docs/postgresql.md", "create.sh");
  Run(Guide("switch.sql"));
  await_ids("id > 2050000000");
  shell("docs/widening.md", "widen.sh");
  shell("docs/postgresql.md", "raise.sh");
  deployment.Do({"sequence", "set", "orders", "--floor", "2147483640", "--yes"});
  await_ids("id > 2147483647");
  EXPECT_FALSE(Has(writers.Log(), "error"));
  EXPECT_EQ(Run("SELECT count(*) FROM orders FULL JOIN order_lines ON order_id = id WHERE id IS NULL OR "
                "order_id IS NULL"),
            "0\n");
}

}  // namespace
}  // namespace idlease::test
