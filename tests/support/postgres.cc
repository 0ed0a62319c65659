#include "tests/support/postgres.h"

#include <csignal>

namespace idlease::test {
namespace {

// It refuses to run as root.
Words Unprivileged(const Words& command) {
  return Words{"unshare", "--map-user=1000", "--map-group=1000"} + command;
}

}  // namespace

Postgres::Postgres(const Words& options, PostgresRelease release)
    : programs_(ToolPath(release == PostgresRelease::kDebians ? "postgresql" : "postgresql-newest/bin")) {
  MustExecute(Unprivileged({programs_ / "initdb", "--no-sync", "--no-locale", "--encoding=UTF8",
                            "--auth=trust", "--username=postgres", home_ / "data"}));
  Start(options);
}

Postgres::Postgres(const Postgres& original, const Words& backup_options, const Words& options)
    : programs_(original.programs_) {
  MustExecute(original.Client("pg_basebackup") +
              Words{"--no-sync", "--checkpoint=fast", "-D", home_ / "data"} + backup_options);
  Start(options);
}

void Postgres::Start(const Words& options) {
  server_.command =
      Unprivileged({programs_ / "postgres", "-D", home_ / "data", "-k", home_.path(), "-h", ""}) + options;
  server_.Start();
  if (!Eventually([&] { return Execute(Client("pg_isready")).status == 0; }))
    throw std::runtime_error(server_.Log());
}

// It then ends its own children.
Postgres::~Postgres() {
  server_.Signal(SIGQUIT);
  server_.Wait();
}

Words Postgres::Client(const std::string& program, const std::string& database) const {
  return {"env",
          "PGHOST=" + home_.path().string(),
          "PGPORT=5432",
          "PGUSER=postgres",
          "PGDATABASE=" + database,
          programs_ / program};
}

Words Postgres::Psql(const std::string& database) const {
  return Client("psql", database) + Words{"-XqAt", "-F,", "-v", "ON_ERROR_STOP=1"};
}

Output Postgres::Try(const std::string& sql, const std::string& database) const {
  WriteFile(home_ / "script.sql", sql);
  return Execute(Psql(database) + Words{"-f", home_ / "script.sql"});
}

std::string Postgres::Run(const std::string& sql, const std::string& database) const {
  const Output output = Try(sql, database);
  if (output.status != 0) throw std::runtime_error(output.err);
  return output.out;
}

double Postgres::Bench(const std::string& query, int connections) const {
  WriteFile(home_ / "bench.sql", query);
  const std::string output =
      MustExecute(Client("pgbench") + Words{"-n", "-M", "prepared", "-T", "1", "-c",
                                            std::to_string(connections), "-f", home_ / "bench.sql"});
  return std::stod(output.substr(output.find("tps = ") + 6));
}

}  // namespace idlease::test
