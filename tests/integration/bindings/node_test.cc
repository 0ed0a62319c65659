// What is particular to the npm package, and the examples in docs/node.md.
#include <csignal>

#include "tests/integration/expectations.h"
#include "tests/support/dialogue.h"
#include "tests/support/packages.h"
#include "tests/support/postgres.h"
#include "tests/support/snippets.h"

namespace idlease::test {
namespace {

class Node : public testing::Test {
 protected:
  Node() {
    deployment.CreateSequences();
    deployment.Do({"sequence", "create", "links", "--kind", "code"});
  }

  Words Script(std::string_view text, const std::string& name = "script.mjs") const {
    return package.Script(deployment.agents[0].directory, name, text);
  }

  Deployment deployment;
  Process& agent = deployment.agents[0].process;
  const InstalledPackage package{Language::kNode};
};

TEST_F(Node, TheExampleRunsAndEsmAndCommonJsGetOneModule) {
  const Replacements patient{{"\")", "\", { timeout: 60_000 })"}};  // This machine may be busy.
  const std::string printed = MustExecute(Script(Snippet("docs/node.md", "ids.mjs", patient)));
  EXPECT_TRUE(printed.starts_with("1\n[ 2, 3, 4 ]\n") && printed.ends_with("NOSEQ\n")) << printed;
  EXPECT_EQ(MustExecute(Script(R"(
    const { Sequence } = require("idlease");
    import("idlease").then((esm) => console.log(esm.Sequence === Sequence, typeof new Sequence("orders", { timeout: 60_000 }).next()));)",
                               "script.cjs")),
            "true number\n");
}

TEST_F(Node, NextRefusesByTheMaximumAndSoNeverRounds) {
  Dialogue node(Script(R"(
    import { createInterface } from "node:readline";
    import { Sequence } from "idlease";
    for await (const name of createInterface(process.stdin)) {
      try { console.log(String(new Sequence(name, { timeout: 60_000 }).take(name === "edge" ? 3 : 20_000).at(-1))); } catch (error) { console.log(error.message); }
    })"));
  deployment.Do({"sequence", "create", "edge", "--start", std::to_string(kJsSafeMax - 2)});
  EXPECT_EQ(node.Ask("edge"), "9000000000000000");
  EXPECT_TRUE(Has(node.Ask("events"), "; use nextBigInt() or nextText()"));
  EXPECT_TRUE(Has(node.Ask("links"), "; use nextText()"));
  EXPECT_EQ(node.Ask("orders"), "20000");
  deployment.Do({"sequence", "set", "orders", "--max", "int64", "--yes"});
  EXPECT_TRUE(node.Ask("orders").starts_with("WIDE "));
}

// If each call waited for its timeout, these would take far longer than a test may.
TEST_F(Node, OnlyTheFirstCallWaitsForADeadAgentAndReadyWaitsInTheBackground) {
  Dialogue node(Script(R"(
    import { createInterface } from "node:readline";
    import { Sequence } from "idlease";
    const events = new Sequence("events", { timeout: 2000 });
    for await (const _ of createInterface(process.stdin)) {
      let refusals = 0;
      for (let i = 0; i < 500; ++i) {
        try { events.nextBigInt(); } catch (error) { refusals += error.code === "UNREACHABLE"; }
      }
      const late = await events.ready({ timeout: 20 }).catch((error) => error.code);
      const aborted = await events.ready({ signal: AbortSignal.abort() }).catch((error) => error.name);
      setTimeout(() => console.log(refusals, late, aborted), 50);
      await Promise.all([events.ready({ timeout: 300_000 }), events.ready({ timeout: 300_000 })]);
      console.log(typeof events.nextBigInt(), await new Sequence("ordrs").ready().catch((error) => error.code));
    })"));
  agent.Signal(SIGSTOP);
  EXPECT_EQ(node.Ask("go"), "500 UNREACHABLE AbortError");
  agent.Signal(SIGCONT);
  EXPECT_EQ(node.Hear(), "bigint NOSEQ");
  agent.Stop();
  EXPECT_EQ(node.Ask("go"), "500 UNREACHABLE AbortError");
  agent.Start();
  EXPECT_EQ(node.Hear(), "bigint NOSEQ");
}

TEST_F(Node, TheFakeNeedsNoNativeCodeAndNothingFallsBackToIt) {
  std::filesystem::remove(package.directory() / "node_modules/idlease/idlease.node");
  EXPECT_EQ(MustExecute(Script(Snippet("docs/node.md", "fake.mjs"))), "100 101\n");
  EXPECT_TRUE(Exits(Execute(Script(R"(import { Sequence } from "idlease"; new Sequence("orders").next();)")),
                    1, "did not load"));
}

TEST_F(Node, DrizzleInsertsIntoPostgresAndTheTypesFit) {
  const Postgres database({"-c", "fsync=off"});
  database.Run("CREATE TABLE orders (id bigint PRIMARY KEY, code text NOT NULL UNIQUE, customer text)");
  package.LinkNodeModules({"drizzle-orm", "pg", "@types"});
  const std::string url =
      "postgresql://postgres@localhost:5432/postgres?host=" + database.socket_dir().string();
  MustExecute(Script(Snippet("docs/node.md", "drizzle.mts",
                             {{"postgresql:///shop", url},
                              {"orders\");", "orders\", { timeout: 60_000 });"},
                              {"links\");", "links\", { timeout: 60_000 });"}}),
                     "drizzle.mts"));
  EXPECT_EQ(database.Run("SELECT id, length(code), customer FROM orders ORDER BY id"),
            "1,7,first\n2,7,second\n");

  const Words tsc{"env",
                  "-C",
                  package.directory(),
                  SourcePath("tests/node/node_modules/.bin/tsc"),
                  "--strict",
                  "--noEmit",
                  "--skipLibCheck",
                  "--module",
                  "nodenext",
                  "--types",
                  "node"};
  const Output right = Execute(tsc + Words{"drizzle.mts"});
  EXPECT_EQ(right.status, 0) << right.out;
  WriteFile(
      package.directory() / "wrong.mts",
      R"(import { FakeSequence } from "idlease/testing"; const id: string = new FakeSequence().next();)");
  EXPECT_TRUE(Has(Execute(tsc + Words{"wrong.mts"}).out, "'number' is not assignable to type 'string'"));
}

}  // namespace
}  // namespace idlease::test
