#pragma once

#include "common/api/json.h"
#include "tests/support/load.h"
#include "tests/support/results.h"

namespace idlease::test {

// Whether a program ended with `status`, and named `cause` on stderr.
inline testing::AssertionResult Exits(const Output& output, int status, std::string_view cause = "") {
  if (output.status == status) return Has(output.err, cause);
  return testing::AssertionFailure() << "exit status " << output.status << ": " << output.out << output.err;
}

// The body, a space and the status.
inline std::string Curl(const std::string& url, const Words& options = {}) {
  return MustExecute(Words{"curl", "-sS", "--noproxy", "*", "-w", " %{http_code}", url} + options);
}

// Whether a reply that Curl returned has `status`, and names `cause`.
inline testing::AssertionResult Refuses(std::string_view reply, int status, std::string_view cause = "") {
  if (reply.ends_with(fmt::format(" {}", status))) return Has(reply, cause);
  return testing::AssertionFailure() << reply;
}

// The JSON at a pointer such as "/lease/agent".
inline std::string At(std::string_view text, std::string_view pointer) {
  return json::Serialize(Must(json::Parse(text)).at_pointer(pointer));
}

inline Findings ExpectUniqueAndRising(Load& load) {
  EXPECT_TRUE(load.AwaitProgress());
  Findings findings = load.Finish();
  fmt::print("{}\n", findings.Text());
  EXPECT_GT(findings.issued, 0) << findings.last_refusal;
  EXPECT_EQ(findings.duplicates, 0);
  EXPECT_EQ(findings.out_of_order, 0);
  return findings;
}

// `status` comes to have neither a problem nor a warning.
inline void ExpectQuiet(const Deployment& deployment) {
  Output status;
  EXPECT_TRUE(Eventually([&] {
    return (status = deployment.Try({"status"})).out.starts_with("health     healthy\n");
  })) << status.out
      << status.err;
}

// Every allocator serves again, unaided, and none has ever frozen.
inline void ExpectHealthy(Deployment& deployment) {
  deployment.AwaitReady();
  Output status;
  EXPECT_TRUE(Eventually([&] { return (status = deployment.Try({"status"})).status == 0; })) << status.out;
  for (const Deployment::Daemon& allocator : deployment.allocators)
    EXPECT_FALSE(Has(allocator.process.Log(), "store_frozen"));
}

}  // namespace idlease::test
