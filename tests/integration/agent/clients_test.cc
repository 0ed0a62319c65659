// Stock clients with their default settings, running the examples in docs/clients.md.
#include "tests/integration/expectations.h"
#include "tests/support/packages.h"
#include "tests/support/snippets.h"

namespace idlease::test {
namespace {

struct Client {
  std::string name;
  std::string file;
  std::string
      command;  // For the shell, in the file's directory. $0 is the file, $1 the source, $2 the tools.
};

const std::string kNode = R"(ln -s "$1/tests/node/node_modules" . && node "$0")";

class StockClient : public testing::TestWithParam<Client> {};

INSTANTIATE_TEST_SUITE_P(
    Docs, StockClient,
    testing::Values(
        Client{"RedisCli", "redis-cli.sh", R"(bash -e "$0")"}, Client{"Curl", "curl.sh", R"(bash -e "$0")"},
        Client{"DebiansRedisPy", "redis-py.py", R"(/usr/bin/python3 "$0")"},
        Client{"CurrentRedisPy", "redis-py.py", R"("$2/python-newest/bin/python" "$0")"},
        Client{"NodeRedis", "node-redis.mjs", kNode}, Client{"Ioredis", "ioredis.mjs", kNode},
        Client{"Phpredis", "phpredis.php", R"(/usr/bin/php "$0")"},
        Client{"RedisRb", "redis-rb.rb", R"(/usr/bin/ruby "$0")"},
        Client{"Redigo", "redigo.go",
               R"(GO111MODULE=off GOPATH=/usr/share/gocode GOCACHE="$2/go-cache" /usr/bin/go run "$0")"},
        Client{"Hiredis", "hiredis.c", R"(cc "$0" -lhiredis && ./a.out)"},
        Client{"Java", "Ids.java", R"(java "$0")"}),
    [](const auto& info) { return info.param.name; });

TEST_P(StockClient, GetsExactIdsEveryWayAndARefusalAsAnError) {
  const Client& client = GetParam();
  if (client.name == "CurrentRedisPy" && !HasMicromamba())
    GTEST_SKIP() << "scripts/setup needs micromamba to install a current redis-py";
  const std::string address = fmt::format("127.0.0.1:{}", ReservePort());
  const Deployment deployment({.agent_options = {"--http-listen", address}});
  constexpr std::int64_t kFirst = 9'123'456'789'012'345'671;
  deployment.Do({"sequence", "create", "orders", "--start", std::to_string(kFirst), "--max", "int64"});
  WriteFile(deployment.home / client.file,
            Snippet("docs/clients.md", client.file,
                    {{"/run/idlease", deployment.agents[0].directory}, {"127.0.0.1:7480", address}}));

  const std::string output = MustExecute({"env", "-C", deployment.home.path(), "sh", "-c", client.command,
                                          client.file, SourcePath(""), ToolPath("")});
  const std::vector<std::string_view> lines = Split(Trim(output), '\n');
  ASSERT_EQ(lines.size(), 7U) << output;
  for (std::int64_t i = 0; i < 6; ++i)
    EXPECT_EQ(lines[static_cast<std::size_t>(i)], std::to_string(kFirst + i));
  EXPECT_TRUE(Has(lines[6], "NOSEQ there is no sequence \"ordrs\""));
}

// Each of these would give a false ID, not an error, if the agent's reply were a little different.
TEST(StockClients, NoRefusalOrWideIntegerPassesForAnId) {
  const Deployment deployment;
  deployment.CreateSequences();
  const std::string socket = deployment.Socket();
  EXPECT_EQ(MustExecute({"/usr/bin/php", "-r", R"(
    foreach ([fn($r) => $r->incr('events'), fn($r) => $r->get('orders'), fn($r) => $r->incr('uuid4'),
              fn($r) => $r->pipeline()->lPop('ordrs')->exec(), fn($r) => $r->multi()->lPop('ordrs')->exec()] as $ask) {
      $agent = new Redis();
      $agent->connect($argv[1]);
      try { var_dump($ask($agent)); } catch (RedisException $e) { echo strtok($e->getMessage(), ' '), ' '; }
    })",
                         socket}),
            "WIDE NOPERM WIDE NOSEQ NOSEQ ");
  EXPECT_EQ(MustExecute({"/usr/bin/python3", "-c", R"(
import redis, sys
pipeline = redis.Redis(unix_socket_path=sys.argv[1]).pipeline()
for _ in range(50000): pipeline.incr("orders")
print(pipeline.execute() == list(range(1, 50001))))",
                         socket}),
            "True\n");
}

TEST(StockClients, LogInOverTcp) {
  const TemporaryDirectory directory;
  WriteFile(directory / "password", "open-sesame\r\n");
  const std::string port = std::to_string(ReservePort());
  const Deployment deployment(
      {.agent_options = {"--resp-listen", "127.0.0.1:" + port, "--password-file", directory / "password"}});
  deployment.CreateSequences();
  const std::string url = "redis://:open-sesame@127.0.0.1:" + port;
  EXPECT_EQ(MustExecute({"/usr/bin/python3", "-c",
                         "import redis, sys; print(redis.from_url(sys.argv[1]).incr('orders'))", url}),
            "1\n");
  EXPECT_EQ(MustExecute({"env", "-C", SourcePath("tests/node"), "node", "--input-type=module", "-e", R"(
    import { createClient } from "redis";
    import Redis from "ioredis";
    const one = await createClient({ url: process.argv[1] }).connect(), other = new Redis(process.argv[1]);
    console.log(await one.lPop("orders"), await other.lpop("orders"));
    process.exit();)",
                         url}),
            "2 3\n");
}

}  // namespace
}  // namespace idlease::test
