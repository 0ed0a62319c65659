// TLS between allocators and their callers, and the rotation of certificates and tokens.
#include "tests/integration/expectations.h"
#include "tests/support/certificates.h"

namespace idlease::test {
namespace {

namespace fs = std::filesystem;

class Https : public testing::Test {
 protected:
  Https() {
    deployment.CreateSequences();
    certificates.Issue("server", "ca", "DNS:localhost");
  }

  std::string File(const std::string& name) const { return deployment.home / name; }
  void Serve(const Words& options = {}) {
    allocator.command = allocator.command +
                        Words{"--tls-cert", File("server.pem"), "--tls-key", File("server.key")} + options;
    allocator.Restart();
    ASSERT_TRUE(Eventually([&] { return static_cast<bool>(ConnectLoopback(port)); }));
  }
  Output List(const Words& options, const std::string& origin = "https://localhost") const {
    return Execute(Words{ProgramPath("idlease"), "sequence", "list", "--token-file",
                         deployment.Secret("admin.token"), "--allocator",
                         fmt::format("{}:{}", origin, port)} +
                   options);
  }
  void StartAgent(const Words& options) {
    agent.command.back() = fmt::format("https://localhost:{}", port);
    agent.command = agent.command + options;
    agent.Restart();
  }

  Deployment deployment;
  const Certificates certificates{deployment.home.path()};
  Process& allocator = deployment.allocators[0].process;
  Process& agent = deployment.agents[0].process;
  const int port = deployment.allocators[0].port;
  const Words trust{"--tls-ca", File("ca.pem")};
};

TEST_F(Https, ACallerChecksTheAuthorityTheNameAndTheDates) {
  Serve();
  EXPECT_TRUE(Exits(List(trust), 0));
  EXPECT_TRUE(Exits(List({}), 3, "unable to get local issuer"));
  EXPECT_TRUE(Exits(List({"--tls-ca", File("other-ca.pem")}), 3, "unable to get local issuer"));
  EXPECT_TRUE(Exits(List(trust, "https://127.0.0.1"), 3, "IP address mismatch"));
  EXPECT_TRUE(Exits(List({}, "http://127.0.0.1"), 3, "use https://"));

  // Each of these is a rotation, with no restart.
  certificates.Issue("server", "ca", "DNS:elsewhere.example,IP:127.0.0.1");
  EXPECT_TRUE(Exits(List(trust), 3, "hostname mismatch"));
  EXPECT_TRUE(Exits(List(trust, "https://127.0.0.1"), 0));
  certificates.Issue("server", "ca", "DNS:localhost",
                     {"env", "LD_PRELOAD=" + FaketimeLibraries(), "FAKETIME=-3d"});
  EXPECT_TRUE(Exits(List(trust), 3, "certificate has expired"));
  StartAgent(trust);
  EXPECT_TRUE(
      Eventually([&] { return Has(deployment.Try({"next", "orders"}).err, "certificate has expired"); }));
  certificates.Issue("server", "ca", "DNS:localhost");
  EXPECT_EQ(deployment.Next("orders"), 1);
}

TEST_F(Https, HalfARotationChangesNothing) {
  Serve();
  ASSERT_TRUE(Exits(List(trust), 0));
  certificates.Issue("next", "other-ca", "DNS:localhost");
  fs::rename(File("next.pem"), File("server.pem"));
  EXPECT_TRUE(Exits(List(trust), 0));
  EXPECT_TRUE(Has(allocator.Log(), "keeping what was read before"));
  EXPECT_TRUE(Exits(Execute(allocator.command + Words{"--check-config"}), 2,
                    "server.key is not that certificate's key"));
  fs::rename(File("next.key"), File("server.key"));
  EXPECT_TRUE(Exits(List({"--tls-ca", File("other-ca.pem")}), 0));
}

TEST_F(Https, ClientCertificatesCanBeRequiredAndRotated) {
  Serve({"--tls-client-ca", File("ca.pem")});
  const Words client = trust + Words{"--tls-cert", File("client.pem"), "--tls-key", File("client.key")};
  EXPECT_TRUE(Exits(List(trust), 3, "certificate required"));
  certificates.Issue("client", "other-ca", "DNS:agent");
  EXPECT_TRUE(Exits(List(client), 3, "unknown ca"));
  StartAgent(client);
  EXPECT_TRUE(Eventually([&] { return Has(agent.Log(), "unknown ca"); }));
  certificates.Issue("client", "ca", "DNS:agent");
  EXPECT_TRUE(Exits(List(client), 0));
  EXPECT_EQ(deployment.Next("orders"), 1);
}

TEST_F(Https, AnAgentWhoseTokenIsRevokedResumesWithANewOneUnrestarted) {
  const std::string next = deployment.Do({"token", "create", "agents-2", "--role", "agent"});
  deployment.Do({"token", "revoke", "agent", "--yes"});
  EXPECT_TRUE(Exits(deployment.Try({"next", "orders"}), 1, "revoked"));
  WriteFile(deployment.Secret("agent.token"), next);
  EXPECT_EQ(deployment.Next("orders"), 1);
}

TEST_F(Https, OffLoopbackNoTokenGoesInTheClearUnlessAMeshIsDeclared) {
  const Words server{ProgramPath("idlease-allocator"),
                     "--check-config",
                     "--state-dir",
                     File("new"),
                     "--listen",
                     "0.0.0.0:7420"};
  const Words caller{ProgramPath("idlease-agent"), "--check-config", "--token-file",
                     deployment.Secret("agent.token"), "--allocator"};
  for (const Words& command : {server, caller + Words{"http://allocator.example:7420"}}) {
    EXPECT_TRUE(Exits(Execute(command), 2, "in the clear"));
    EXPECT_TRUE(Exits(Execute(command + Words{"--behind-mesh"}), 0));
  }
  EXPECT_TRUE(
      Exits(Execute(server + Words{"--tls-cert", File("server.pem"), "--tls-key", File("server.key")}), 0));
  EXPECT_TRUE(Exits(Execute(server + Words{"--tls-cert", File("server.pem")}), 2, "go together"));
  EXPECT_TRUE(Exits(Execute(caller + Words{"https://allocator.example", "--tls-ca", File("ca.key")}), 2,
                    "not a list of certificates"));
}

}  // namespace
}  // namespace idlease::test
