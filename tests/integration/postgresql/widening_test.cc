// scripts/widen-postgres.sql. Each file in tests/postgresql/schemas is loaded twice: once narrow, to be
// widened under its writer, and once wide from the start, to compare with.
#include <csignal>

#include "tests/integration/postgresql/releases.h"
#include "tests/support/dialogue.h"

namespace idlease::test {
namespace {

struct Schema {
  explicit Schema(const Path& file) {
    const std::string text = Contents(file);
    const std::size_t writer_at = text.find("-- writer\n");
    key = text.substr(0, text.find('\n')).substr(std::string_view("-- key: ").size());
    sql = text.substr(0, writer_at);
    writer = text.substr(writer_at);
  }

  std::string key;
  std::string sql;
  std::string writer;
};

// Runs a pgbench script on two connections, one of which lasts throughout.
class Writers {
 public:
  Writers(const Postgres& database, const std::string& script) : database_(database) {
    WriteFile(home_ / "script", script);
    process_.command =
        database.Client("pgbench", "narrow") +
        Words{"--no-vacuum", "--client=2", "--rate=300", "--time=600", "--file", home_ / "script"};
    process_.Start();
    AwaitProgress();
  }

  void ExpectNoError() {
    AwaitProgress();
    EXPECT_TRUE(process_.IsRunning());
    EXPECT_FALSE(Has(process_.Log(), "error"));
    EXPECT_FALSE(Has(database_.Log(), "deadlock"));
    process_.Kill();
  }

 private:
  void AwaitProgress() const {
    const auto transactions = [&] {
      return *ToInteger(Trim(database_.Run("SELECT pg_snapshot_xmax(pg_current_snapshot())")));
    };
    const std::int64_t before = transactions();
    EXPECT_TRUE(Eventually([&] { return transactions() > before + 20; })) << process_.Log();
  }

  const Postgres& database_;
  TemporaryDirectory home_;
  Process process_{{}, home_ / "log"};
};

class Widening : public OnEachRelease {
 protected:
  void Load(const std::string& sql) const {
    Run("DROP DATABASE IF EXISTS narrow WITH (FORCE); DROP DATABASE IF EXISTS wide; DROP ROLE IF EXISTS "
        "clerk;"
        "CREATE DATABASE narrow; CREATE DATABASE wide; CREATE ROLE clerk;");
    database->Run("\\set serial serial\n\\set int integer\n\\set smallint smallint\n" + sql, "narrow");
    database->Run("\\set serial bigserial\n\\set int bigint\n\\set smallint bigint\n" + sql, "wide");
  }

  Output Print(const std::string& key) const {
    return Execute(database->Client("psql", "narrow") +
                   Words{"-XAt", "-v", "key=" + key, "-f", SourcePath("scripts/widen-postgres.sql")});
  }
  std::string Migration(const std::string& key) const {
    const Output printed = Print(key);
    if (printed.status != 0) throw std::runtime_error(printed.err);
    return printed.out;
  }
  Output Try(const std::string& sql) const { return database->Try(sql, "narrow"); }

  // The lines of the schema's dump, in an order that does not show where a column is in its table.
  std::multiset<std::string> Dump(const std::string& name) const {
    std::multiset<std::string> lines;
    for (std::string line : Lines(MustExecute(database->Client("pg_dump", name) + Words{"--schema-only"}))) {
      if (line.ends_with(',')) line.pop_back();
      if (!line.contains("restrict ")) lines.insert(line);  // That one is random.
    }
    return lines;
  }
  std::multiset<std::string> Rows(const std::string& name) const {
    const Words rows = Lines(database->Run(
        R"(SELECT format('SELECT %L, to_jsonb(t) FROM %s t', relname, oid::regclass) FROM pg_class WHERE relkind = 'r' AND oid >= 16384 \gexec)",
        name));
    return {rows.begin(), rows.end()};
  }
  static std::string Missing(const std::multiset<std::string>& expected,
                             const std::multiset<std::string>& found) {
    Words missing;
    std::ranges::set_difference(expected, found, std::back_inserter(missing));
    return Join(missing, "\n").substr(0, 2'000);
  }

  void ExpectAsIfAlwaysWide() const {
    const std::multiset<std::string> expected = Dump("wide");
    const std::multiset<std::string> found = Dump("narrow");
    EXPECT_EQ(Missing(expected, found), "");
    EXPECT_EQ(Missing(found, expected), "");
    const std::multiset<std::string> rows = Rows("wide");
    EXPECT_GT(rows.size(), 1'000U);
    EXPECT_EQ(Missing(rows, Rows("narrow")), "");
  }

  const Path schemas = SourcePath("tests/postgresql/schemas");
  const Schema plain{schemas / "plain_serial.sql"};
};
INSTANTIATE_FOR_EACH_RELEASE(Widening);

TEST_P(Widening, KeepsTheWholeSchemaAndEveryRowWhileWritersRun) {
  int count = 0;
  for (const Path& file : std::filesystem::directory_iterator(schemas)) {
    SCOPED_TRACE(file.filename());
    const Schema schema(file);
    Load(schema.sql);
    Writers writers(*database, schema.writer);
    EXPECT_TRUE(Exits(Try(Migration(schema.key)), 0));
    writers.ExpectNoError();
    ExpectAsIfAlwaysWide();
    ++count;
  }
  EXPECT_GE(count, 12);
}

TEST_P(Widening, ARunThatIsCutShortIsFinishedByItselfOrByANewOne) {
  bool prints_anew = false;
  for (const char* step : {"\\echo '2.", "\\echo '3.", "VALIDATE CONSTRAINT idlease_widening;", "ANALYZE ",
                           "\\echo '5.", "  SELECT idlease_widening.is_due();", "\\echo '6.",
                           "CALL idlease_widening.finish();\n", "\\echo 'Done"}) {
    SCOPED_TRACE(step);
    Load(plain.sql);
    Writers writers(*database, plain.writer);
    const std::string migration = Migration(plain.key);
    ASSERT_TRUE(migration.contains(step));
    Try(migration.substr(0, migration.rfind('\n', migration.find(step))));
    EXPECT_TRUE(Exits(Try((prints_anew = !prints_anew) ? Migration(plain.key) : migration), 0));
    writers.ExpectNoError();
    ExpectAsIfAlwaysWide();
  }
  EXPECT_EQ(
      Try("SELECT setval('orders_id_seq', 2147483647); INSERT INTO orders DEFAULT VALUES RETURNING id").out,
      "2147483647\n2147483648\n");
}

TEST_P(Widening, GoesOnAfterADumpAndRestoreHasRenumberedTheColumns) {
  Load(R"(
    CREATE TABLE users (legacy text, id :serial PRIMARY KEY);
    CREATE TABLE messages (legacy text, sender :int REFERENCES users, recipient :int REFERENCES users);
    ALTER TABLE users DROP legacy;
    ALTER TABLE messages DROP legacy;
    CREATE INDEX by_sender ON messages (sender);
    CREATE INDEX by_recipient ON messages (recipient);
    INSERT INTO users SELECT FROM generate_series(1, 1000);
    INSERT INTO messages SELECT id, 1001 - id FROM users;)");
  const std::string migration = Migration("users.id");
  EXPECT_TRUE(Exits(Try(migration.substr(0, migration.find("\\echo '5.")) + "\\endif"), 0));
  const std::string dump = MustExecute(database->Client("pg_dump", "narrow"));
  Run("DROP DATABASE narrow; CREATE DATABASE narrow");
  EXPECT_TRUE(Exits(Try(migration), 3, "for another database"));
  EXPECT_TRUE(Exits(Try(dump), 0));
  EXPECT_TRUE(Exits(Try("ALTER SEQUENCE users_id_seq MAXVALUE 5000"), 0));
  database->Run("ALTER SEQUENCE users_id_seq MAXVALUE 5000", "wide");
  EXPECT_TRUE(Exits(Try(Migration("users.id")), 0, "keeps its own MAXVALUE of 5000"));
  ExpectAsIfAlwaysWide();
}

TEST_P(Widening, ALongTransactionHoldsUpNoWriterAndAKilledIndexBuildIsRedone) {
  Load(plain.sql);
  const TemporaryDirectory home;
  WriteFile(home / "widen.sql", Migration(plain.key));
  Process run(database->Psql("narrow") + Words{"-f", home / "widen.sql"}, home / "log");
  Dialogue reader(database->Psql("narrow"));
  Dialogue snapshot(database->Psql("narrow"));
  EXPECT_EQ(reader.Ask("BEGIN; SELECT min(id) FROM orders;"), "1");
  EXPECT_EQ(snapshot.Ask("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1;"), "1");
  run.Start();
  ASSERT_TRUE(Eventually([&] { return run.Log().contains("still trying for a lock"); })) << run.Log();
  Writers writers(*database, plain.writer);

  reader.Say("COMMIT;");
  ASSERT_TRUE(Eventually([&] {
    return Try("SELECT count(*) FROM pg_index WHERE NOT indisvalid").out == "1\n";
  })) << run.Log();
  run.Kill();
  Run("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE query LIKE "
      "'CREATE%CONCURRENTLY%'");
  snapshot.Say("COMMIT;");
  Process rival(run.command, home / "rival.log");  // Someone else has had the same idea.
  run.Start();
  rival.Start();
  EXPECT_EQ(run.Wait(), 0) << run.Log();
  EXPECT_EQ(rival.Wait(), 0) << rival.Log();
  EXPECT_TRUE(Has(run.Log(), "100% filled"));
  writers.ExpectNoError();
  ExpectAsIfAlwaysWide();
}

TEST_P(Widening, ItCanBeGivenUpAndNeverDropsWhatWasAddedSinceItWasPrinted) {
  Load(plain.sql + "CREATE TABLE other (id serial);");
  const std::multiset<std::string> before = Dump("narrow");
  const std::string migration = Migration(plain.key);
  const std::size_t swap = migration.find("\\echo '5.");
  const std::string index = "CREATE INDEX added ON order_lines (line, order_id);";
  EXPECT_TRUE(
      Exits(Try(migration.substr(0, swap) + index + migration.substr(swap)), 3, "the schema has changed"));
  EXPECT_TRUE(Exits(Try(migration), 3, "the schema has changed"));
  EXPECT_TRUE(Exits(Print("other.id"), 3, "the widening of public.orders.id is unfinished"));
  EXPECT_TRUE(Exits(Try("DROP INDEX added; CALL idlease_widening.finish();"), 0));
  EXPECT_EQ(Dump("narrow"), before);
}

TEST_P(Widening, NamesWhatItCannotCarryBeforeAnythingChanges) {
  const std::string trigger =
      "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {} RETURN NEW; END';"
      "CREATE TRIGGER t AFTER UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION f();";
  const auto with_trigger = [&](std::string_view body) { return fmt::format(fmt::runtime(trigger), body); };
  Load("CREATE TABLE orders (id serial PRIMARY KEY, total int); INSERT INTO orders (total) VALUES (-1);");
  Run("DROP DATABASE wide; ALTER DATABASE narrow RENAME TO wide;");
  for (const auto& [sql, cause] : std::vector<std::pair<std::string, std::string>>{
           {"CREATE VIEW recent AS SELECT id FROM orders", "view public.recent"},
           {"CREATE TABLE lines (o int REFERENCES orders) PARTITION BY HASH (o)",
            "public.lines is partitioned"},
           {"CREATE TABLE old_orders () INHERITS (orders)", "inherited"},
           {"CREATE POLICY own ON orders USING (id > 5)", "policy own"},
           {"ALTER TABLE orders ADD ref text GENERATED ALWAYS AS ('o' || id::text) STORED", "column ref"},
           {"ALTER TABLE orders ADD CONSTRAINT apart EXCLUDE (id WITH =)", "exclusion"},
           {"CREATE DOMAIN order_id AS int; CREATE TABLE lines (o order_id REFERENCES orders)",
            "only smallint and integer"},
           {with_trigger("EXECUTE $$INSERT INTO history SELECT ($1).*$$ USING NEW;"), "relies on the order"},
           {with_trigger("INSERT INTO history SELECT * FROM new_rows;"), "relies on the order"},
           {"CREATE FUNCTION one() RETURNS SETOF orders LANGUAGE sql AS 'SELECT id, total FROM orders'",
            "relies on the order"},
           {"CREATE FUNCTION one() RETURNS TABLE (id bigint, total bigint) LANGUAGE sql AS 'SELECT * FROM "
            "orders'",
            "relies on the order"},
           {"CREATE PROCEDURE add() LANGUAGE sql AS 'INSERT INTO public.orders VALUES (7, 8)'",
            "relies on the order"},
           {"CREATE FUNCTION note(int) RETURNS int RETURN 1;" + with_trigger("PERFORM note(NEW.id);"),
            "which takes no bigint"},
           {"CREATE TABLE archive (whole orders)", "holds whole rows"},
           {"CREATE PUBLICATION everything FOR ALL TABLES", "publication everything"},
           {with_trigger("INSERT INTO history SELECT NEW.*;"), "relies on the order"},
           {with_trigger("") + "ALTER TABLE orders ENABLE ALWAYS TRIGGER t", "enabled for replicas"},
           {with_trigger("") + "ALTER TABLE orders OWNER TO clerk; GRANT CREATE ON DATABASE narrow TO clerk; "
                               "ALTER DATABASE narrow SET role = clerk",
            "session_replication_role"},
           {"GRANT CREATE ON DATABASE narrow TO clerk; ALTER DATABASE narrow SET role = clerk",
            "you must own"},
           {"CREATE FUNCTION shard(int) RETURNS int IMMUTABLE RETURN $1 % 4; CREATE INDEX sharded ON orders "
            "(shard(id))",
            "index public.sharded"},
           {"ALTER TABLE orders ADD CONSTRAINT paid CHECK (total > 0) NOT VALID",
            "break the constraint paid"}}) {
    Run("DROP DATABASE IF EXISTS narrow; CREATE DATABASE narrow TEMPLATE wide;");
    ASSERT_TRUE(Exits(Try(sql), 0));
    const auto columns = [&] { return Try("SELECT count(*), sum(atttypid::int) FROM pg_attribute").out; };
    const std::string before = columns();
    const Output printed = Print("orders.id");
    EXPECT_TRUE(Exits(printed.status == 0 ? Try(printed.out) : printed, 3, cause)) << sql;
    EXPECT_TRUE(printed.status == 0 || printed.out.empty());
    EXPECT_EQ(columns(), before) << sql;
  }
  EXPECT_TRUE(Exits(Print("orders"), 3, "-v key=orders.id"));
  EXPECT_TRUE(Exits(Print("orders.idd"), 3, "has no column idd"));
  EXPECT_TRUE(Exits(Print("ordrs.id"), 3, "ordrs"));
}

}  // namespace
}  // namespace idlease::test
