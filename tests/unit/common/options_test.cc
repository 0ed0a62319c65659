#include "common/io/options.h"
#include "allocator/shell/stores/zookeeper/ensemble.h"
#include "common/io/address.h"
#include "tests/support/results.h"

namespace idlease {
namespace {

const Flags kFlags{
    {"socket-dir", "DIR"}, {.name = "allocator", .placeholder = "URL", .repeats = true}, {"if-needed"}};

Result<Options> Configure(std::string_view text) {
  Options options;
  TRY(options.AddConfig(kFlags, text, "agent.conf"));
  return options;
}

TEST(Config, ReadsAFileHoweverItWasTyped) {
  for (const char* text :
       {"socket-dir=/a b", "socket-dir = /a b\r\n\r\n", "; note\n# note\n  Socket_Dir\t= \"/a b\"  # note\n",
        "# note\rSOCKET-DIR='/a b'\r"}) {
    EXPECT_EQ(Must(Configure(text)).Find("socket-dir"), "/a b") << text;
  }
  EXPECT_EQ(Must(Configure("allocator = a, b\nallocator = c")).All("allocator"),
            (std::vector<std::string>{"a", "b", "c"}));
  EXPECT_TRUE(Must(Configure("if-needed = Yes")).Has("if-needed"));
  EXPECT_FALSE(Must(Configure("if-needed = false")).Has("if-needed"));
}

TEST(Config, NamesTheLineThatIsWrong) {
  for (const char* line : {"socket-dir /a", "socket-dir: /a", "sockt-dir = /a", "allocator =", "[agent]",
                           "if-needed = perhaps", "socket-dir = /b"}) {
    EXPECT_TRUE(
        Fails(Configure(std::string("socket-dir = /a\n\n") + line), ErrorCode::kInvalid, "agent.conf line 3"))
        << line;
  }
}

TEST(Config, ASecretInTheWrongPlaceIsNotRepeated) {
  EXPECT_FALSE(Has(Configure("open-sesame").error().message, "sesame"));
  EXPECT_FALSE(Has(ParseUrl("https://admin:open-sesame@ids:7420").error().message, "sesame"));
}

TEST(Address, KnowsLoopbackFromWhatOnlyLooksLikeIt) {
  for (const char* url : {"http://127.0.0.1:1", "https://localhost/", "HTTP://[::1]:1"})
    EXPECT_TRUE(Must(ParseUrl(url)).address.IsLoopback()) << url;
  for (const char* text : {"0.0.0.0:1", "[::]:1", "localhost.example:1"})
    EXPECT_FALSE(Must(ParseAddress(text)).IsLoopback()) << text;
  for (const char* text : {"host", "host:0", "host:65536", "host:65537", "host:99999999999", ":1"})
    EXPECT_FALSE(ParseAddress(text)) << text;
}

TEST(Ensemble, HasADefaultRootAndRefusesOddOnes) {
  EXPECT_EQ(Must(Ensemble::Parse("A:1, b:2")).Text(), "a:1,b:2/idlease");
  EXPECT_EQ(Must(Ensemble::Parse("a:1/apps/ids/")).root, "/apps/ids");
  for (const char* text : {"a:1/", "a:1/zookeeper", "a:1/a//b", "a:1/..", "a"})
    EXPECT_FALSE(Ensemble::Parse(text)) << text;
}

}  // namespace
}  // namespace idlease
