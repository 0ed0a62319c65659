// How an allocator reaches ZooKeeper: through DNS, over TLS, and what it says when it cannot.
#include <csignal>

#include "common/base/text.h"
#include "common/io/host.h"
#include "tests/integration/expectations.h"
#include "tests/support/certificates.h"

namespace idlease::test {
namespace {

constexpr Duration kForever = 600s;

class ZooKeeperLink : public testing::Test {
 protected:
  ZooKeeperLink() {
    std::filesystem::create_directories(home / "dns");
    WriteFile(home / "zookeeper.auth", "idlease:secret");
  }

  // `settings` are lines of zoo.cfg.
  static void Start(ZooKeeper& servers, const Words& settings) {
    Words& command = servers.server(0).command;
    command = Words{"env", "ZOOKEEPER_SETTINGS=" + Join(settings, "\n")} + command;
    servers.Start();
  }

  // Returns NAME:PORT of the ZooKeeper server.
  std::string Name(const std::string& name, Duration delay, std::string_view addresses = "127.0.0.1") const {
    Must(
        Must(PrivateFile::Prepare(home / "dns" / name)).Commit(fmt::format("{} {}", delay / 1ms, addresses)));
    return fmt::format("{}:{}", name, zookeeper.port(0));
  }

  Words Command(const Words& servers, const Words& options) const {
    return Words{"env",
                 "LD_PRELOAD=" + BuildPath("tests/libscripted_dns.so").string(),
                 "SCRIPTED_DNS=" + (home / "dns").string(),
                 "ASAN_OPTIONS=verify_asan_link_order=0",
                 ProgramPath("idlease-allocator"),
                 "--state-dir",
                 home / "state",
                 "--zookeeper-auth-file",
                 home / "zookeeper.auth",
                 "--zookeeper",
                 Join(servers, ",")} +
           options;
  }
  Output Init(const Words& servers, const Words& options = {"--behind-mesh"}) const {
    return Execute(Command(servers, options + Words{"init"}));
  }
  void Serve(const Words& servers, const Words& options = {"--behind-mesh"}) {
    allocator.command = Command(servers, options + Words{"--listen", fmt::format("127.0.0.1:{}", port)});
    allocator.Restart();
  }

  // Waits until /readyz has `part` in its body or its status.
  testing::AssertionResult Says(std::string_view part) const {
    std::string reply;
    Eventually(
        [&] {
          const Descriptor socket = ConnectLoopback(port);
          reply = socket && SendAll(socket, "GET /readyz HTTP/1.0\r\n\r\n") ? ReceiveUntil(socket) : "";
          return Has(reply, part);
        },
        30s);
    return Has(reply, part) << allocator.Log();
  }
  testing::AssertionResult Serves() const { return Says("200 OK"); }

  void ExpectPromptStop() {
    const BootTime signalled = ReadBootClock();
    EXPECT_EQ(allocator.Stop(), 0);
    EXPECT_LT((ReadBootClock() - signalled) / 1ms, 1s / 1ms);
  }

  TemporaryDirectory home;
  ZooKeeper zookeeper{home / "zookeeper", 1};
  const int port = ReservePort();
  Process allocator{{}, home / "allocator.log"};
};

TEST_F(ZooKeeperLink, ConnectsHoweverSlowlyNamesResolve) {
  zookeeper.Start();
  ASSERT_TRUE(Exits(Init({Name("a", 400ms), Name("b", 400ms), Name("c", 400ms)}), 0));
  Serve({Name("a", 6s), Name("b", 6s), Name("c", 6s)});
  EXPECT_TRUE(Serves());
}

TEST_F(ZooKeeperLink, OneGoodAddressIsEnough) {
  zookeeper.Start();
  Proxy silent(zookeeper.port(0));
  silent.Set(Proxy::Mode::kCut);
  const Words servers{Name("hangs", kForever), Name("down", 0s, ""), "unknown:1",
                      fmt::format("127.0.0.1:{}", silent.port()),
                      Name("several", 0s, "127.0.0.2 127.0.0.1 127.0.0.3")};
  ASSERT_TRUE(Exits(Init(servers), 0, "cannot check that unknown:1 is of the same ensemble"));
  Serve(servers);
  EXPECT_TRUE(Serves());
  ExpectPromptStop();
}

TEST_F(ZooKeeperLink, ReconnectsWhileDnsIsDownAndFollowsANameThatMoves) {
  zookeeper.Start();
  const Words servers{Name("zk", 0s)};
  ASSERT_TRUE(Exits(Init(servers), 0));
  Name("zk", 0s, "127.0.0.2");
  Serve(servers);
  EXPECT_TRUE(Says("Connection refused"));
  Name("zk", 0s);
  EXPECT_TRUE(Serves());
  for (const Duration delay : {Duration(), kForever}) {
    Name("zk", delay, "");
    zookeeper.Kill();
    EXPECT_TRUE(Says("Connection refused"));
    zookeeper.Start();
    EXPECT_TRUE(Serves());
  }
}

TEST_F(ZooKeeperLink, StopsAtOnceWhileANameOrTheServerHangs) {
  zookeeper.Start();
  ASSERT_TRUE(Exits(Init({Name("zk", 0s)}), 0));
  Serve({Name("zk", 20s)});
  EXPECT_TRUE(Says("cannot reach ZooKeeper"));
  ExpectPromptStop();
  Serve({Name("zk", 0s)});
  EXPECT_TRUE(Serves());
  zookeeper.server(0).Signal(SIGSTOP);
  ExpectPromptStop();
}

TEST_F(ZooKeeperLink, NamesWhatIsWrongWithEachServer) {
  ZooKeeper minority(home / "minority", 3);
  minority.server(0).Start();
  zookeeper.Start();
  zookeeper.server(0).Signal(SIGSTOP);
  const std::map<std::string, std::string> causes{
      {"unknown:1", "its name does not resolve (Name or service not known)"},
      {Name("down", 0s, ""), "its name does not resolve (Temporary failure"},
      {Name("hangs", kForever), "DNS has not answered"},
      {fmt::format("127.0.0.1:{}", minority.port(0)), "it is up but has no quorum"},
      {fmt::format("127.0.0.1:{}", minority.port(1)), "Connection refused"},
      {zookeeper.Address(), "it did not answer"}};
  Words servers;
  for (const auto& [server, cause] : causes) servers.push_back(server);
  Serve(servers);
  for (const auto& [server, cause] : causes) {
    EXPECT_TRUE(Says(fmt::format("{}: {}", server, cause)));
    EXPECT_TRUE(Has(allocator.Log(), fmt::format("{}: {}", server, cause)));
  }
}

TEST_F(ZooKeeperLink, SaysThatAServerDemandsSaslAndHowToBeLetIn) {
  Start(zookeeper, {"sessionRequireClientSASLAuth=true",
                    "authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider"});
  Serve({zookeeper.Address()});
  EXPECT_TRUE(Says("it demands SASL"));
  allocator.Kill();

  ZooKeeper lenient(home / "lenient", 1);
  Start(lenient, {"enforce.auth.enabled=true", "enforce.auth.schemes=sasl,digest",
                  "authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider"});
  EXPECT_TRUE(Exits(Init({lenient.Address()}), 0));
}

TEST_F(ZooKeeperLink, InitRefusesServersThatAreNotOneEnsembleAndLeavesNothing) {
  ZooKeeper ensemble(home / "ensemble", 3);
  ensemble.Start();
  zookeeper.Start();
  const std::int64_t znodes = ensemble.CountZnodes();
  EXPECT_TRUE(Exits(Init({ensemble.Address(), zookeeper.Address() + "/apps/ids"}), 1, "not one ensemble"));
  EXPECT_EQ(ensemble.CountZnodes(), znodes);
  EXPECT_FALSE(Exists(home / "state/admin.token"));
  const Output output = Init({ensemble.Address() + "/apps/ids"});
  EXPECT_TRUE(Exits(output, 0));
  EXPECT_EQ(output.err, "");
}

TEST_F(ZooKeeperLink, OffLoopbackNothingGoesInTheClearUnlessAMeshIsDeclared) {
  const Certificates certificates(home.path());
  const auto check = [&](const Words& options) {
    return Execute(Command({"127.0.0.1:1", "zk:2181"}, options + Words{"--check-config"}));
  };
  EXPECT_TRUE(Exits(check({}), 2, "zk:2181 is not a loopback address"));
  EXPECT_TRUE(Exits(check({"init"}), 2, "in the clear"));
  EXPECT_TRUE(Exits(check({"--behind-mesh"}), 0));
  EXPECT_TRUE(Exits(check({"--zookeeper-tls-ca", home / "ca.pem"}), 0));
  EXPECT_TRUE(Exits(check({"--zookeeper-tls-ca", home / "ca.key"}), 2, "not a list of certificates"));
  const Words certificate{"--zookeeper-tls-cert", home / "ca.pem"};
  EXPECT_TRUE(Exits(check(certificate), 2, "--zookeeper-tls-key go together"));
  EXPECT_TRUE(Exits(check(certificate + Words{"--zookeeper-tls-key", home / "ca.key"}), 2,
                    "needs --zookeeper-tls-ca"));
}

// The server has a plain port too.
class ZooKeeperTls : public ZooKeeperLink {
 protected:
  ZooKeeperTls() {
    certificates.Issue("zk", "ca", "DNS:zk");
    certificates.Issue("client", "ca", "DNS:allocator");
    WriteFile(home / "keystore.pem", Contents(home / "zk.key") + Contents(home / "zk.pem"));
    Name("zk", 0s);
  }

  void StartServer(const std::string& client_auth) {
    Start(zookeeper,
          {fmt::format("secureClientPort={}", secure_port), "secureClientPortAddress=127.0.0.1",
           "serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory",
           "ssl.keyStore.location=" + (home / "keystore.pem").string(),
           "ssl.trustStore.location=" + (home / "ca.pem").string(), "ssl.clientAuth=" + client_auth});
  }

  const Certificates certificates{home.path()};
  const int secure_port = ReservePort();
  const std::string secure = fmt::format("zk:{}", secure_port);
  const Words trust{"--zookeeper-tls-ca", home / "ca.pem"};
  const Words client =
      trust + Words{"--zookeeper-tls-cert", home / "client.pem", "--zookeeper-tls-key", home / "client.key"};
};

TEST_F(ZooKeeperTls, ChecksTheAuthorityAndTheNameAndNeverFallsBack) {
  StartServer("none");
  Serve({secure}, {"--zookeeper-tls-ca", home / "other-ca.pem"});
  EXPECT_TRUE(Says("its certificate is refused"));
  Name("alias", 0s);
  Serve({fmt::format("alias:{}", secure_port), fmt::format("127.0.0.1:{}", secure_port), Name("zk", 0s)},
        trust);
  EXPECT_TRUE(Says("hostname mismatch"));
  EXPECT_TRUE(Says("IP address mismatch"));
  EXPECT_TRUE(Says("check that this is its secureClientPort"));
  Serve({secure});
  EXPECT_TRUE(Says("give --zookeeper-tls-ca"));
  allocator.Kill();

  ASSERT_TRUE(Exits(Init({secure}, trust), 0));
  Serve({secure}, trust);
  EXPECT_TRUE(Serves());
}

TEST_F(ZooKeeperTls, AClientCertificateCanBeRequiredAndRotated) {
  StartServer("need");
  ASSERT_TRUE(Exits(Init({secure}, client), 0));
  Serve({secure}, trust);
  EXPECT_TRUE(Says("--zookeeper-tls-cert"));
  certificates.Issue("client", "other-ca", "DNS:allocator");
  Serve({secure}, client);
  EXPECT_TRUE(Says("--zookeeper-tls-cert"));
  certificates.Issue("client", "ca", "DNS:allocator");
  EXPECT_TRUE(Serves());
}

TEST_F(ZooKeeperTls, ACertificateDoesNotStandInForThePassword) {
  StartServer("need");
  ASSERT_TRUE(Exits(Init({secure}, client), 0));
  WriteFile(home / "zookeeper.auth", "idlease:guess");
  Serve({secure}, client);
  EXPECT_TRUE(Says("ZooKeeper denies access"));
}

TEST_F(ZooKeeperTls, AClusterMovesToTlsByKeepingOneOldAddress) {
  StartServer("need");
  const std::string plain = Name("zk", 0s);
  ASSERT_TRUE(Exits(Init({plain}), 0));
  for (const Words& servers : {Words{plain, secure}, Words{secure}}) {
    Serve(servers, client);
    EXPECT_TRUE(Serves());
    EXPECT_EQ(allocator.Stop(), 0);
  }
}

}  // namespace
}  // namespace idlease::test
