#pragma once

#include "tests/integration/expectations.h"
#include "tests/support/packages.h"
#include "tests/support/postgres.h"

namespace idlease::test {

// A test that runs on Debian's PostgreSQL and on the newest.
class OnEachRelease : public testing::TestWithParam<PostgresRelease> {
 protected:
  void SetUp() override {
    if (GetParam() == PostgresRelease::kNewest && !HasMicromamba())
      GTEST_SKIP() << "scripts/setup needs micromamba to install the newest PostgreSQL";
    database.emplace(Options(), GetParam());
  }
  virtual Words Options() const { return {"-c", "fsync=off"}; }

  std::string Run(const std::string& sql) const { return database->Run(sql); }

  std::optional<Postgres> database;
};

#define INSTANTIATE_FOR_EACH_RELEASE(suite)                                                  \
  INSTANTIATE_TEST_SUITE_P(                                                                  \
      Postgres, suite, testing::Values(PostgresRelease::kDebians, PostgresRelease::kNewest), \
      [](const auto& info) { return info.param == PostgresRelease::kDebians ? "Debians" : "Newest"; })

}  // namespace idlease::test
