#pragma once

#include "tests/support/process.h"

namespace idlease::test {

enum class PostgresRelease { kDebians, kNewest };

// A real PostgreSQL server, on a Unix socket in a directory of its own.
class Postgres {
 public:
  explicit Postgres(const Words& options = {}, PostgresRelease release = PostgresRelease::kDebians);
  // Starts from a base backup of `original`, which `backup_options` can make a standby.
  Postgres(const Postgres& original, const Words& backup_options, const Words& options);
  ~Postgres();

  // A client such as psql or pgbench, connected to it.
  Words Client(const std::string& program, const std::string& database = "postgres") const;
  // psql, which prints rows with commas between their fields, and stops at an error.
  Words Psql(const std::string& database = "postgres") const;
  // Runs SQL as a file would be run, and returns the rows. Throws at an error.
  std::string Run(const std::string& sql, const std::string& database = "postgres") const;
  Output Try(const std::string& sql, const std::string& database = "postgres") const;
  // How often a second so many connections can run a prepared query, by one second of pgbench.
  double Bench(const std::string& query, int connections) const;

  const Path& socket_dir() const { return home_.path(); }
  std::string Log() const { return server_.Log(); }

 private:
  void Start(const Words& options);

  Path programs_;
  TemporaryDirectory home_;
  Process server_{{}, home_ / "log"};
};

}  // namespace idlease::test
