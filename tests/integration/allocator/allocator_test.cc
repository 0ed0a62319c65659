// The allocator's HTTP API, its state directory and `init`.
#include <sys/socket.h>

#include <csignal>

#include "common/api/fleet.h"
#include "common/api/sequences.h"
#include "common/io/host.h"
#include "common/io/unix_socket.h"
#include "tests/integration/expectations.h"
#include "tests/support/admin.h"

namespace idlease::test {
namespace {

namespace fs = std::filesystem;

std::string Curl(const Deployment& deployment, const std::string& role, const std::string& path,
                 const Words& options = {}) {
  const std::string token = Exists(deployment.Secret(role + ".token"))
                                ? Must(ReadSecretFile(deployment.Secret(role + ".token")))
                                : role;
  return test::Curl(deployment.Url(0) + path, Words{"-H", "Authorization: Bearer " + token} + options);
}

TEST(Api, EachRoleHasOnlyItsOwnCalls) {
  const Deployment deployment;
  const Words create{"--data", R"({"name":"orders"})"};
  for (const char* path : {"/healthz", "/readyz"}) EXPECT_TRUE(Curl(deployment, "", path).ends_with(" 200"));
  for (const char* stranger : {"", "guess"})
    EXPECT_TRUE(Curl(deployment, stranger, "/v1/status").ends_with(" 401"));
  EXPECT_TRUE(Curl(deployment, "agent", "/v1/status").ends_with(" 403"));
  for (const char* path :
       {"/v1/sequences/create", "/v1/sequences/change", "/v1/backup/begin", "/v1/backup/continue",
        "/v1/witness", "/v1/restore/step", "/v1/restore/part", "/v1/recover"}) {
    for (const char* role : {"agent", "viewer"})
      EXPECT_TRUE(Curl(deployment, role, path, create).ends_with(" 403")) << path;
  }
  EXPECT_TRUE(Curl(deployment, "viewer", "/v1/exchange", create).ends_with(" 403"));
  EXPECT_TRUE(Has(Curl(deployment, "admin", "/v1/sequences/create?name=orders"), "takes POST"));
  EXPECT_TRUE(Curl(deployment, "admin", "/v1/sequences/create", create).ends_with(" 200"));
  EXPECT_TRUE(Has(Curl(deployment, "viewer", "/v1/whois?sequence=orders&id=1"), "never_leased"));
}

TEST(Api, BadAndOversizedRequestsAreNamed) {
  const Deployment deployment;
  const auto post = [&](const std::string& body, const Words& options = {}) {
    WriteFile(deployment.home / "body", body);
    return Curl(deployment, "admin", "/v1/sequences/create",
                Words{"--data-binary", "@" + (deployment.home / "body").string()} + options);
  };
  EXPECT_TRUE(Has(post("{"), "not valid JSON"));
  EXPECT_TRUE(Has(post(R"({"name":7})"), "name: expected a string"));
  EXPECT_TRUE(
      Has(post(std::string(kMaxJsonDepth + 1, '[') + std::string(kMaxJsonDepth + 1, ']')), "too deep"));
  EXPECT_TRUE(post(R"({"name":"a"})" + std::string(kMaxRequestBytes - 12, ' ')).ends_with(" 200"));
  EXPECT_TRUE(post(std::string(kMaxRequestBytes + 1, ' ')).ends_with(" 413"));
  EXPECT_TRUE(
      post(std::string(kMiB, ' '), {"-H", "Transfer-Encoding: chunked", "-H", "Expect:"}).ends_with(" 413"));
  EXPECT_TRUE(post("{}", {"-H", "Long: " + std::string(2 * kMaxHeaderBytes, 'a')}).ends_with(" 413"));
  const Descriptor socket = ConnectLoopback(deployment.allocators[0].port);
  SendAll(socket, "\x16\x03\x01 hello\r\n\r\n");
  EXPECT_TRUE(Has(ReceiveUntil(socket), "not valid HTTP"));
}

TEST(Api, AStrangersBodyIsRefusedAtOnceAndNeverHeld) {
  const Deployment deployment;
  deployment.allocators[0].process.CapMemory(16 * kMiB);
  const Descriptor socket = ConnectLoopback(deployment.allocators[0].port);
  ASSERT_TRUE(SendAll(socket, "POST /v1/recover HTTP/1.1\r\nContent-Length: 900000000\r\n\r\n"));
  EXPECT_TRUE(ReceiveUntil(socket).starts_with("HTTP/1.1 401"));
  SendAll(socket, std::string(64 * kMiB, 'x'));
  deployment.Do({"status"});
}

TEST(Api, ASlowSenderIsCutOffAndHoldsUpNoOther) {
  const Deployment deployment;
  const Descriptor slow = ConnectLoopback(deployment.allocators[0].port);
  ASSERT_TRUE(SendAll(slow, "GET /healthz HTTP/1.1\r\nSlow: "));
  deployment.Do({"status"});
  EXPECT_TRUE(Eventually([&] { return !SendAll(slow, "a"); }));
}

TEST(Api, AnotherVersionIsNamed) {
  const Deployment deployment;
  EXPECT_TRUE(Refuses(Curl(deployment, "", "/v2/exchange"), 400,
                      "has the API /v1/, and the caller asked for \\\"/v2/exchange"));
}

TEST(Api, SigtermLetsARequestUnderWayFinishAndTakesNoOther) {
  Deployment deployment;
  Deployment::Daemon& allocator = deployment.allocators[0];
  const Descriptor socket = ConnectLoopback(allocator.port);
  ASSERT_TRUE(SendAll(
      socket,
      fmt::format(
          "POST /v1/sequences/create HTTP/1.1\r\nAuthorization: Bearer {}\r\nContent-Length: 12\r\n\r\n{{",
          Must(ReadSecretFile(deployment.Secret("admin.token"))))));
  deployment.Do({"status"});  // By now it has read that much.
  allocator.process.Signal(SIGTERM);
  ASSERT_TRUE(Eventually([&] { return !ConnectLoopback(allocator.port); }));
  ASSERT_TRUE(SendAll(socket, R"("name":"a"})"));
  const std::string reply = ReceiveUntil(socket);
  EXPECT_TRUE(reply.starts_with("HTTP/1.1 200") && Has(reply, "Connection: close")) << reply;
  EXPECT_EQ(allocator.process.Wait(), 0);
}

TEST(Scale, TenThousandAgentsReportWithinAMemoryCap) {
  const Deployment deployment({.zookeepers = 1, .agents = 0});
  deployment.allocators[0].process.CapMemory(256 * kMiB);
  Admin admin(deployment);
  admin.Impersonate(10'000);
  EXPECT_EQ(Must(admin.Call(ListAgents())).agents.size(), 10'000U);
}

TEST(Scale, OneAgentServesTenThousandSequencesWithinAMemoryCap) {
  const Deployment deployment({.parent = "/dev/shm"});  // A disk would take minutes to sync so many.
  deployment.allocators[0].process.CapMemory(256 * kMiB);
  deployment.agents[0].process.CapMemory(128 * kMiB);
  Admin admin(deployment);
  std::string commands;
  std::string replies;
  for (int i = 0; i < 10'000; ++i) {
    Must(admin.Call(
        CreateSequence{.name = fmt::format("s{}", i), .settings = {{"start", std::to_string(i)}}}));
    commands += fmt::format("INCR s{}\n", i);
    replies += fmt::format(":{}\r\n", i);
  }
  const Descriptor socket = Must(ConnectUnix(deployment.Socket(), 60s));
  ASSERT_TRUE(SendAll(socket, commands + "QUIT\n"));
  EXPECT_TRUE(ReceiveUntil(socket) == replies + "+OK\r\n");
  deployment.Do({"sequence", "pause", "s9999"});  // The agent's report on all of them still gets through.
}

TEST(Init, RunsOnceAndWritesPrivateSecrets) {
  Deployment deployment({.zookeepers = 1, .agents = 0});
  for (const char* file : {"admin.token", "agent.token", "viewer.token", "zookeeper.auth", "witness.db"}) {
    EXPECT_EQ(fs::status(deployment.Secret(file)).permissions(), fs::perms(0600)) << file;
  }
  const auto init = [&](const std::string& directory, const Words& options = {}) {
    return Execute(Words{ProgramPath("idlease-allocator"), "init", "--state-dir", deployment.home / directory,
                         "--zookeeper", deployment.zookeeper->Address()} +
                   options);
  };
  for (const char* directory : {"allocator0", "other"}) {
    EXPECT_TRUE(Exits(init(directory), 1, "already"));
    EXPECT_TRUE(Exits(init(directory, {"--if-needed"}), 0));
  }
  EXPECT_FALSE(Exists(deployment.home / "other/admin.token"));
  EXPECT_TRUE(Exits(init("other", {"--if-needed", "--secrets-from", deployment.home / "allocator0"}), 0));
  EXPECT_EQ(Contents(deployment.home / "other/zookeeper.auth"),
            Contents(deployment.Secret("zookeeper.auth")));

  deployment.allocators[0].process.Kill();
  deployment.zookeeper->Wipe();
  EXPECT_TRUE(Exits(init("allocator0", {"--if-needed"}), 0));
  deployment.allocators[0].process.Start();
  EXPECT_TRUE(Eventually([&] { return Has(deployment.Try({"status"}).out, "wiped"); }));
}

TEST(StateDirectory, ServesOneAllocatorAndOneStore) {
  Deployment deployment({.agents = 0});
  Process& allocator = deployment.allocators[0].process;
  EXPECT_TRUE(Exits(Execute(allocator.command), 1, "another allocator"));
  allocator.Kill();
  WriteFile(deployment.Secret("zookeeper.auth"), "a:b");
  EXPECT_TRUE(
      Exits(Execute(allocator.command + Words{"--zookeeper", fmt::format("127.0.0.1:{}", ReservePort())}), 1,
            "belongs to the store SQLite"));
  EXPECT_TRUE(Exits(Execute({allocator.command[0], "--state-dir", deployment.home / "typo"}), 1,
                    "idlease-allocator init"));
}

TEST(StateDirectory, ADamagedFileIsNamedAndNeverTakenAsEmpty) {
  Deployment deployment({.agents = 0});
  deployment.CreateSequences();
  Process& allocator = deployment.allocators[0].process;
  allocator.Stop();
  for (const char* file : {"witness.db", "store.db"}) {
    const std::string sound = Contents(deployment.Secret(file));
    std::string newer = sound;
    newer[63] = 2;  // SQLite's user_version.
    for (const std::string& bytes :
         {std::string(), sound.substr(0, sound.size() / 2), std::string(sound.size(), 'x'), newer}) {
      WriteFile(deployment.Secret(file), bytes);
      EXPECT_TRUE(Exits(Execute(allocator.command), 1,
                        fmt::format("{} {}", file, bytes == newer ? "has format version 2" : "is damaged")));
    }
    WriteFile(deployment.Secret(file), sound);
  }
  allocator.Start();
  deployment.AwaitReady();
}

}  // namespace
}  // namespace idlease::test
