// examples/shortener.
#include "tests/integration/expectations.h"

namespace idlease::test {
namespace {

class Shortener : public testing::Test {
 protected:
  Shortener() {
    deployment.Do({"sequence", "create", "links", "--kind", "code"});
    Start();
  }
  void Start() {
    server.Start();
    ASSERT_TRUE(Eventually([&] { return static_cast<bool>(ConnectLoopback(port)); }));
  }

  std::string Call(const std::string& path, const Words& options = {}) const {
    return Curl(fmt::format("http://127.0.0.1:{}/{}", port, path), options);
  }
  std::string Post(const std::string& body) const { return Call("links", {"--json", body}); }
  // A string field of a reply that Call returned.
  static std::string Field(const std::string& reply, const std::string& name) {
    const std::string quoted = At(reply.substr(0, reply.rfind(' ')), "/" + name);
    return quoted.substr(1, quoted.size() - 2);
  }

  Deployment deployment;
  const int port = ReservePort();
  Process server{{"env", "IDLEASE_SOCKET_DIR=" + deployment.agents[0].directory.string(),
                  ProgramPath("shortener"), deployment.home / "links.db", std::to_string(port)},
                 deployment.home / "shortener.log"};
};

TEST_F(Shortener, RedirectsCountsAndTakesDownAcrossARestart) {
  const std::string made = Post(R"({"url":"https://example.com/a?b=c#d"})");
  const std::string code = Field(made, "code");
  const Words key{"--oauth2-bearer", Field(made, "key")};
  EXPECT_TRUE(Has(deployment.Do({"whois", "links", code}), "agent0"));
  EXPECT_TRUE(Refuses(Call(code, {"-i"}), 302, "Location: https://example.com/a?b=c#d\r\n"));
  EXPECT_EQ(Call(code + "?utm=1"), " 302");
  EXPECT_EQ(server.Stop(), 0);
  Start();
  EXPECT_EQ(Call(code), " 302");
  EXPECT_TRUE(Has(Call("links/" + code, key), R"("clicks":3)"));
  EXPECT_TRUE(Refuses(Call("links/" + code, {"-X", "DELETE"}), 403));
  EXPECT_TRUE(Refuses(Call("links/" + code, key + Words{"-X", "DELETE"}), 200));
  EXPECT_TRUE(Refuses(Call(code), 410));
  EXPECT_TRUE(Refuses(Call("nothing"), 404));
}

TEST_F(Shortener, AnAliasIsNeverReusedAndNeverLooksLikeACode) {
  const std::string link =
      R"({"url":"http://example.com","alias":"my-link","permanent":true,"expires_in":3})";
  EXPECT_EQ(Field(Post(link), "code"), "my-link");
  EXPECT_EQ(Call("my-link"), " 301");
  EXPECT_TRUE(Eventually([&] { return Call("my-link").ends_with(" 410"); }));
  EXPECT_TRUE(Refuses(Post(link), 409));
  for (const char* alias : {"aB3dE5g", "links", "a/b", ""})
    EXPECT_TRUE(
        Refuses(Post(fmt::format(R"({{"url":"http://example.com","alias":"{}"}})", alias)), 400, "alias"));
}

TEST_F(Shortener, TakesOnlyPlainWebAddresses) {
  for (const char* url : {"javascript:alert(1)", "data:text/html,x", "ftp://example.com", "//example.com",
                          "http:example.com", "http://", "https://bank.example@evil.example",
                          R"(http://a.example\\@b.example)", R"(http://example.com/\r\nSet-Cookie: a=b)"}) {
    EXPECT_TRUE(Refuses(Post(fmt::format(R"({{"url":"{}"}})", url)), 400, "url")) << url;
  }
  for (const char* body : {"{}", "[", R"({"url":7})", R"({"url":"http://example.com","expires_in":-1})"})
    EXPECT_TRUE(Refuses(Post(body), 400));
  EXPECT_TRUE(Refuses(Call("links", {"--data", R"({"url":"http://example.com"})"}), 415));
  EXPECT_EQ(At(deployment.Do({"lease", "list", "--json"}), "/leases"), "[]");
}

}  // namespace
}  // namespace idlease::test
