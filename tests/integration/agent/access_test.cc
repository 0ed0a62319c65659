// Who may ask, and how much.
#include <sys/stat.h>
#include <unistd.h>

#include "tests/integration/expectations.h"

namespace idlease::test {
namespace {

// An agent with both TCP listeners.
class OverTcp : public testing::Test {
 protected:
  void Start(const Words& options = {}) {
    WriteFile(secrets / "password", "open-sesame\n");
    deployment.emplace(
        Shape{.agent_options = options + Words{"--resp-listen", fmt::format("localhost:{}", resp_port),
                                               "--http-listen", fmt::format("127.0.0.1:{}", http_port)}});
    deployment->CreateSequences();
  }
  std::string Resp(std::string_view bytes) const { return Talk(ConnectLoopback(resp_port), bytes); }

  const TemporaryDirectory secrets;
  const int resp_port = ReservePort();
  const int http_port = ReservePort();
  const std::string url = fmt::format("http://127.0.0.1:{}", http_port);
  std::optional<Deployment> deployment;
};

TEST_F(OverTcp, APasswordGuardsBothProtocolsButNotProbesOrTheUnixSocket) {
  Start({"--password-file", secrets / "password"});
  const std::string refusals =
      Resp("LPOP orders\nMULTI\nHELLO 3\nAUTH guess\nHELLO 3 AUTH default guess\nINCR orders\n");
  std::vector<std::string_view> prefixes;
  for (const std::string_view line : Split(Trim(refusals), '\n')) prefixes.push_back(Split(line, ' ')[0]);
  EXPECT_EQ(prefixes, (std::vector<std::string_view>{"-NOAUTH", "-NOAUTH", "-NOAUTH", "-WRONGPASS",
                                                     "-WRONGPASS", "-NOAUTH"}));
  EXPECT_EQ(Resp("AUTH open-sesame\nINCR orders\n"), "+OK\r\n:1\r\n");
  EXPECT_TRUE(Resp("HELLO 3 SETNAME me AUTH me open-sesame\nINCR orders\n").ends_with(":2\r\n"));

  EXPECT_TRUE(Refuses(Curl(url + "/v1/ids/orders"), 401, "Bearer"));
  EXPECT_TRUE(Refuses(Curl(url + "/api/segment/get/orders", {"-H", "Authorization: Bearer guess"}), 401));
  EXPECT_EQ(
      Curl(url + "/v1/ids/orders", {"-H", "Authorization: Bearer open-sesame", "-H", "Host: ids.example"}),
      "3\n 200");
  EXPECT_EQ(Curl(url + "/readyz"), "ok\n 200");
  EXPECT_EQ(deployment->Next("orders"), 4);
  EXPECT_FALSE(Has(deployment->agents[0].process.Log(), "sesame"));

  const Descriptor member = ConnectLoopback(resp_port);
  const Descriptor stranger = ConnectLoopback(resp_port);
  ASSERT_TRUE(SendAll(member, "AUTH open-sesame\n"));
  EXPECT_TRUE(Eventually([&] { return !SendAll(stranger, "\n"); }));
  EXPECT_EQ(Talk(member, "INCR orders\n"), "+OK\r\n:5\r\n");
}

TEST_F(OverTcp, OffLoopbackAPasswordIsRequired) {
  Start();
  const Words check{ProgramPath("idlease-agent"), "--check-config", "--allocator",
                    deployment->Url(0),           "--token-file",   deployment->Secret("agent.token")};
  for (const char* flag : {"--resp-listen", "--http-listen"}) {
    for (const char* address : {"0.0.0.0:7000", ":7000", "[::]:7000", "192.0.2.1:7000"}) {
      EXPECT_TRUE(Exits(Execute(check + Words{flag, address}), 2, "add --password-file"));
      EXPECT_TRUE(Exits(Execute(check + Words{flag, address, "--password-file", secrets / "password"}), 0));
    }
  }
  EXPECT_TRUE(
      Exits(Execute(check + Words{"--resp-listen", "localhost:7000", "--http-listen", "127.0.0.1:7000"}), 2,
            "another listener"));
  EXPECT_TRUE(Has(Resp("AUTH open-sesame\n"), "-WRONGPASS the agent has no --password-file"));
}

TEST_F(OverTcp, AWebPageCannotDrawIds) {
  Start();
  EXPECT_EQ(MustExecute({"node", SourcePath("tests/node/hostile_page.js"), std::to_string(http_port),
                         std::to_string(resp_port)}),
            "403 403 403\n");
  // What a page could send by a name of its own that resolves to loopback, or in a TLS handshake.
  for (const char* host : {"evil.example", "127.0.0.1.evil.example", "0.0.0.0", "[::ffff:127.0.0.1]"})
    EXPECT_TRUE(Refuses(Curl(url + "/v1/ids/orders", {"-H", fmt::format("Host: {}:{}", host, http_port)}),
                        403, "not localhost"));
  EXPECT_TRUE(
      Refuses(Curl(url, {"--request-target", "http://evil.example/v1/ids/orders"}), 403, "not localhost"));
  EXPECT_TRUE(Has(Resp("\x16\x03\x01\x02\x01\nINCR orders\n"), "control character"));
  EXPECT_EQ(Curl(url + "/v1/ids/orders"), "1\n 200");
}

TEST_F(OverTcp, ASequenceCanBeKeptToCertainUnixUsers) {
  const std::string me = std::to_string(getuid());
  const std::string other = std::to_string(getuid() + 1);
  Start({"--allow", "ord*=" + other + ",orders=" + me, "--allow", "events=" + other});
  EXPECT_EQ(deployment->Next("orders"), 1);
  const std::string replies = Talk(deployment->Socket(), "INCR orders\nLPOP events\nINCR orders\n");
  EXPECT_TRUE(replies.starts_with(":2\r\n-NOPERM") && replies.ends_with(" is not one\r\n:3\r\n")) << replies;
  EXPECT_TRUE(Refuses(
      Curl("http://x/v1/ids/events", {"--unix-socket", deployment->agents[0].directory / "http.sock"}), 403,
      "user " + me));
  EXPECT_TRUE(Has(Resp("LPOP orders\n"), "TCP does not show who calls"));
  EXPECT_TRUE(Resp("LPOP uuid4\n").starts_with("$36"));
  const Words check = deployment->agents[0].process.command + Words{"--check-config", "--allow"};
  EXPECT_TRUE(Exits(Execute(check + Words{"orders=nobody-at-all"}), 2, "no user \"nobody-at-all\""));
  EXPECT_TRUE(Exits(Execute(check + Words{"orders=root,daemon"}), 2, "not NAME=USER"));
}

TEST(Allow, RefusesTheUserThatStandsForAllWhoAreUnmapped) {
  const Deployment deployment;
  const auto check_in_namespace = [&](const std::string& rule) {
    return Execute(Words{"unshare", "--map-root-user"} + deployment.agents[0].process.command +
                   Words{"--check-config", "--allow", rule});
  };
  EXPECT_TRUE(Exits(check_in_namespace("orders=nobody"), 2, "every user from outside"));
  EXPECT_TRUE(Exits(check_in_namespace("orders=root"), 0));
}

TEST(SocketGroup, OwnsBothSockets) {
  // Root may choose any group. Another user has the last of its own.
  std::vector<gid_t> groups(1024, getgid());
  const gid_t group = getuid() == 0
                          ? 4242
                          : groups[static_cast<std::size_t>(std::max(getgroups(1024, groups.data()), 1) - 1)];
  const Deployment deployment({.agent_options = {"--socket-group", std::to_string(group)}});
  for (const char* name : {"agent.sock", "http.sock"}) {
    struct stat status{};
    ASSERT_EQ(stat((deployment.agents[0].directory / name).c_str(), &status), 0);
    EXPECT_EQ(status.st_gid, group);
  }
}

TEST(Fairness, AGreedyConnectionStarvesNoOther) {
  const Deployment deployment;
  deployment.CreateSequences();
  deployment.Do({"sequence", "create", "links", "--kind", "code"});
  for (const std::string name : {"orders", "events", "links", "uuid4"}) {
    // Far more than the test lasts, asked for without a pause and read as fast as it comes.
    Process greedy({"redis-benchmark", "-s", deployment.Socket(), "-n", "100000000", "-c", "1", "-P", "50",
                    "LPOP", name, "100000"},
                   deployment.home / "greedy.log");
    greedy.Start();
    ASSERT_TRUE(Eventually([&] { return Has(greedy.Log(), "LPOP " + name); }));
    for (int i = 0; i < 50; ++i)
      ASSERT_TRUE(Talk(deployment.Socket(), "LPOP " + name + "\n").starts_with('$')) << name;
    EXPECT_TRUE(greedy.IsRunning());
  }
}

class Tokens : public testing::Test {
 protected:
  Tokens() { deployment.CreateSequences(); }

  Path Create(const std::string& name, const Words& options) {
    WriteFile(deployment.home / name, deployment.Do(Words{"token", "create", name} + options));
    return deployment.home / name;
  }
  // At the allocator that did not make the token.
  Output With(const Path& token, const Words& words) const {
    return Execute(
        Words{ProgramPath("idlease"), "--allocator", deployment.Url(1), "--token-file", token, "--yes"} +
        words);
  }

  Deployment deployment{{.zookeepers = 1, .allocators = 2}};
};

TEST_F(Tokens, WorkEverywhereOnceCreatedAndNowhereOnceRevoked) {
  const Path token = Create("dashboards", {"--role", "viewer"});
  EXPECT_TRUE(Exits(With(token, {"sequence", "list"}), 0));
  EXPECT_TRUE(Exits(With(token, {"token", "list"}), 1, "needs the admin role"));
  EXPECT_TRUE(Exits(deployment.Try({"token", "create", "dashboards", "--role", "admin"}), 1, "exists"));
  EXPECT_EQ(At(deployment.Do({"token", "list", "--json"}), "/tokens/3"),
            R"({"name":"dashboards","role":"viewer","sequences":null})");
  EXPECT_TRUE(Exits(deployment.Try({"token", "revoke", "dashboards"}), 1, "--yes"));
  deployment.Do({"token", "revoke", "dashboards", "--yes"});
  EXPECT_TRUE(Exits(With(token, {"sequence", "list"}), 1, "revoked"));
  EXPECT_TRUE(Has(deployment.Do({"events"}), "token revoke"));
  EXPECT_TRUE(Exits(deployment.Try({"token", "revoke", "dashboards"}), 1, "no token"));
  EXPECT_TRUE(Exits(deployment.Try({"token", "revoke", "admin", "--yes"}), 1, "last admin token"));
  ExpectHealthy(deployment);
}

TEST_F(Tokens, ALimitedAdminReachesNoOtherSequenceAndNoSecret) {
  const Path token = Create("team", {"--role", "admin", "--sequences", "ord*,team-?"});
  for (const Words& words :
       {Words{"sequence", "create", "team-a"}, {"whois", "orders", "1"}, {"events", "orders"}, {"status"}})
    EXPECT_TRUE(Exits(With(token, words), 0)) << words[0];
  EXPECT_FALSE(Has(With(token, {"sequence", "list"}).out, "events"));
  EXPECT_TRUE(Has(deployment.Do({"events", "orders"}), "token create"));
  EXPECT_FALSE(Has(With(token, {"events", "orders"}).out, "token create"));
  for (const Words& words : {Words{"sequence", "create", "team-ab"},
                             {"sequence", "show", "events"},
                             {"sequence", "pause", "events"},
                             {"whois", "events", "1"},
                             {"decode", "events", "1"},
                             {"worker", "list", "events"},
                             {"lease", "list"},
                             {"events"},
                             {"token", "create", "mine", "--role", "admin"},
                             {"token", "list"},
                             {"backup", deployment.home / "backup"},
                             {"recover"}}) {
    EXPECT_TRUE(Exits(With(token, words), 1, "limited to")) << Join(words, " ");
  }
}

TEST_F(Tokens, ALimitedAgentServesOnlyItsSequences) {
  const Path token = Create("edge", {"--role", "agent", "--sequences", "orders"});
  const std::string ask =
      R"({"agent":{"name":"a","host":"a","instance":"a","version":"a","datacenter":0},"time":"0","changes":"0",
      "asks":[{"sequence":"events","term":"10s"},{"sequence":"orders-too"}],
      "report":{"holdings":[{"sequence":"events","version":{"epoch":"-1","changes":"0"},"held":"0","served":"0"}]}})";
  const std::string reply = Curl(deployment.Url(0) + "/v1/exchange",
                                 {"--data", ask, "--oauth2-bearer", Must(ReadSecretFile(token))});
  EXPECT_TRUE(Has(reply, "forbidden"));
  EXPECT_FALSE(Has(reply, "snowflake"));

  WriteFile(deployment.Secret("agent.token"), Contents(token));
  deployment.agents[0].process.Restart();
  EXPECT_EQ(deployment.Next("orders"), 1);
  EXPECT_TRUE(Exits(deployment.Try({"next", "events"}), 1, "NOPERM"));
}

}  // namespace
}  // namespace idlease::test
