#pragma once

#include <idlease/client.h>

#include "tests/integration/expectations.h"

namespace idlease::test {

inline testing::AssertionResult Throws(const std::function<void()>& call, idlease_status status,
                                       std::string_view cause = "") try {
  call();
  return testing::AssertionFailure() << "it succeeded";
} catch (const Error& error) {
  if (error.status() == status) return Has(error.what(), cause);
  return testing::AssertionFailure() << error.status() << ": " << error.what();
}

class Library : public testing::Test {
 protected:
  Library() { deployment.CreateSequences(); }

  Cursor Open(std::string_view name, Duration timeout = 30s) const {
    return Cursor(name, {directory, timeout});
  }
  // One that holds a long run, and has asked for the next.
  Cursor Warm(std::string_view name, Duration timeout = 30s) const {
    Cursor cursor = Open(name, timeout);
    for (int i = 0; i < 20'000; ++i) cursor.Next();
    return cursor;
  }

  Deployment deployment;
  Process& agent = deployment.agents[0].process;
  const std::string directory = deployment.agents[0].directory;
};

}  // namespace idlease::test
