// Codes, Base62 and the built-in kinds, through the real programs.
#include <idlease/client.h>

#include <set>

#include "common/base/crypto.h"
#include "common/ids/taken_filter.h"
#include "tests/integration/expectations.h"

namespace idlease::test {
namespace {

namespace fs = std::filesystem;

class Forms : public testing::Test {
 protected:
  std::string Json(const Words& words) const { return deployment.Do(words + Words{"--json"}); }
  Words Next(const std::string& name, int count) const {
    return Lines(deployment.Do({"next", name, "-n", std::to_string(count)}));
  }
  Path File(const std::string& name, std::string_view contents) const {
    WriteFile(deployment.home / name, contents);
    return deployment.home / name;
  }
  // All the codes that are left.
  std::set<std::string> Drain(const std::string& name) const {
    const Output output = deployment.Try({"next", name, "-n", "1000000"});
    EXPECT_TRUE(Exits(output, 1, "EXHAUSTED"));
    const Words codes = Lines(output.out);
    return {codes.begin(), codes.end()};
  }

  const TemporaryDirectory cache;
  Deployment deployment{{.agent_options = {"--filter-dir", cache.path()}}};
  const Words digits{"--kind", "code", "--alphabet", "digits", "--length", "4"};
};

TEST_F(Forms, EachComesThroughEveryInterfaceAndDecodes) {
  deployment.Do({"sequence", "create", "links", "--kind", "code"});
  deployment.Do(
      {"sequence", "create", "short", "--kind", "code", "--alphabet", "base64url", "--length", "6"});
  deployment.Do({"sequence", "create", "refs", "--encoding", "base62"});
  deployment.Do({"sequence", "create", "posts", "--encoding", "base62", "--kind", "snowflake"});
  const std::map<std::string, std::size_t> widths{
      {"links", 7},  {"short", 6}, {"refs", 9},   {"posts", 11},  {"uuid4", 36},
      {"uuid7", 36}, {"ulid", 26}, {"ksuid", 27}, {"nanoid", 21}, {"objectid", 24}};
  const Path directory = deployment.agents[0].directory;
  for (const auto& [name, width] : widths) {
    const Words ids = Next(name, 2) +
                      Lines(MustExecute({"redis-cli", "-e", "-s", deployment.Socket(), "LPOP", name, "2"})) +
                      Lines(MustExecute({"curl", "-fsS", "--unix-socket", directory / "http.sock",
                                         "http://x/v1/ids/" + name})) +
                      Words{Cursor(name, {directory}).NextText()};
    EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), 6U) << name;
    for (const std::string& id : ids) {
      EXPECT_EQ(id.size(), width) << id;
      EXPECT_EQ(At(MustExecute(deployment.CliAt(0, {"decode", "--json", name, "--", id})), "/id"), Quote(id));
    }
  }
  EXPECT_TRUE(Has(Talk(deployment.Socket(), "INCR links\n"), "-WIDE"));
  EXPECT_TRUE(Exits(deployment.Try({"sequence", "create", "uuid7"}), 1, "built in"));
}

TEST_F(Forms, Base62SortsAsItsNumbersDo) {
  deployment.Do({"sequence", "create", "refs", "--encoding", "base62", "--max", "238327"});
  const Words ids = Next("refs", 5'000);
  EXPECT_EQ(std::ranges::adjacent_find(ids, std::greater_equal()), ids.end());
  EXPECT_EQ(ids[61], "010");
  EXPECT_EQ(At(Json({"decode", "refs", "010"}), "/value"), R"("62")");
  EXPECT_EQ(At(Json({"whois", "refs", "010"}), "/verdict"), R"("leased")");
  EXPECT_TRUE(Exits(deployment.Try({"whois", "refs", "62"}), 2, "not 3 characters"));
  EXPECT_TRUE(Exits(deployment.Try({"sequence", "set", "refs", "--max", "238328"}), 1, "will not sort"));

  const std::string idlease = ProgramPath("idlease");
  EXPECT_EQ(MustExecute({idlease, "encode", "--alphabet", "base62", std::to_string(kInt64Max)}),
            "AzL8n0Y58m7\n");
  EXPECT_EQ(MustExecute({idlease, "encode", "--length", "4", "11157"}), "02tx\n");
  EXPECT_EQ(MustExecute({idlease, "decode", "--alphabet", "base62", "02tx"}), "11157\n");
  EXPECT_TRUE(Exits(Execute({idlease, "decode", "--alphabet", "base62", "AzL8n0Y58m8"}), 2, "below 2^63"));
  EXPECT_TRUE(Has(MustExecute({idlease, "decode", "--layout", "ulid", "01aryz6s41tsv4rrffq69g5fav"}),
                  "2016-07-30T22:36:16.385Z"));
}

TEST_F(Forms, ACodeLeadsBackToItsCounterAndLeaseAndItsKeyStaysHidden) {
  std::string seen = Json(Words{"sequence", "create", "pins"} + digits);
  const Words codes = Next("pins", 3);
  EXPECT_EQ(At(Json({"decode", "pins", codes[2]}), "/counter"), R"("2")");
  EXPECT_EQ(At(Json({"whois", "pins", codes[2]}), "/lease/agent"), R"("agent0")");
  EXPECT_TRUE(Exits(deployment.Try({"decode", "pins", "123"}), 2, "not 4 characters"));

  deployment.Do({"backup", deployment.home / "backup"});
  const std::string backup = Contents(deployment.home / "backup");
  const std::string key = backup.substr(backup.find(R"("code_key":")") + 12, 64);
  ASSERT_TRUE(CheckSha256(key));
  for (const Words& words : {Words{"sequence", "show", "pins"},
                             {"sequence", "list"},
                             {"sequence", "pause", "pins"},
                             {"events"},
                             {"status"},
                             {"lease", "list"}})
    seen += Json(words);
  EXPECT_FALSE(Has(seen + deployment.agents[0].process.Log() + deployment.allocators[0].process.Log(), key));
  // An independent reading of the specification in docs/codes.md.
  EXPECT_EQ(Lines(MustExecute({"node", SourcePath("tests/node/reference_codes.js"), key, "0123456789", "4",
                               "0", "1", "2"})),
            codes);
}

TEST_F(Forms, ABlocklistWorksAsPeopleSaveIt) {
  deployment.Do(Words{"sequence", "create", "pins", "--blocklist",
                      File("words",
                           "\xEF\xBB\xBF"
                           "13\r\n\r\n  666 \r\n13")} +
                digits);
  deployment.Do(Words{"sequence", "create", "pins", "--blocklist", File("clean", "666\n13\n")} + digits);
  EXPECT_TRUE(Has(deployment.Do({"sequence", "show", "pins"}), "2 words"));
  std::set<std::string> expected;
  for (int i = 0; i < 10'000; ++i) {
    if (const std::string pin = fmt::format("{:04}", i); !Has(pin, "13") && !Has(pin, "666"))
      expected.insert(pin);
  }
  EXPECT_EQ(Drain("pins"), expected);

  const Words set{"sequence", "set", "pins", "--blocklist"};
  EXPECT_TRUE(Exits(deployment.Try(set + Words{File("all", "0 1 2 3 4 5 6 7")}), 2, "would rule out"));
  for (const char* text : {"12,34\n", "\"12\"\n", "'12'\n", "# unlucky\n13\n"})
    EXPECT_TRUE(Exits(deployment.Try(set + Words{File("other", text)}), 2, "not a bare word"));
  EXPECT_TRUE(Exits(deployment.Try(set + Words{File("accent", "scheiße\n")}), 2, "not printable ASCII"));
  EXPECT_TRUE(Exits(deployment.Try(set + Words{File("wide", std::string_view("a\0b\0", 4))}), 2, "UTF-16"));
}

TEST_F(Forms, TakenCodesAreNeverIssuedAndAnAgentWithoutTheirFilterRefuses) {
  std::string legacy = "\xEF\xBB\xBF";
  for (int i = 0; i < 10'000; i += 2)
    legacy += fmt::format(" {:04}\r\n{}", i, i % 100 == 0 ? "\r\nan-alias\r\n" : "");
  const Output made = deployment.Try(Words{"sequence", "create", "pins", "--json", "--taken",
                                           File("legacy", legacy), "--filter-dir", deployment.home.path()} +
                                     digits);
  EXPECT_TRUE(Exits(made, 0, "holds 5000 codes. Left out, since this sequence cannot issue them: 100 lines"));
  const std::string name = TakenFilter::FileName(At(made.out, "/settings/taken").substr(1, 64));
  EXPECT_LT(fs::file_size(deployment.home / name), 10'100U);

  EXPECT_TRUE(Exits(deployment.Try({"next", "pins"}), 1, name));
  EXPECT_TRUE(Eventually([&] { return Has(deployment.Try({"status"}).out, "no_filter"); }));
  WriteFile(cache / name, TakenFilter(5'000).bytes());
  EXPECT_TRUE(Eventually([&] { return Has(deployment.Try({"next", "pins"}).err, "is damaged"); }));
  fs::copy_file(deployment.home / name, cache / name, fs::copy_options::overwrite_existing);
  ASSERT_TRUE(Eventually([&] { return deployment.Try({"next", "pins"}).status == 0; }));
  const std::set<std::string> codes = Drain("pins");
  EXPECT_GT(codes.size(), 4'950U);
  EXPECT_TRUE(std::ranges::all_of(codes, [](const std::string& code) { return code.back() % 2 == 1; }));
}

TEST_F(Forms, ANewFilterHoldsOnceTheCommandReturnsAndAFileOfAnotherShapeIsRefused) {
  deployment.Do(Words{"sequence", "create", "pins"} + digits);
  Cursor cursor("pins", {deployment.agents[0].directory});
  for (int i = 0; i < 500; ++i) cursor.NextText();
  const Words set{"sequence", "set", "pins", "--yes", "--filter-dir", cache.path(), "--taken"};
  EXPECT_TRUE(
      Exits(deployment.Try(set + Words{File("csv", "1234\n5678,https://example.com\n")}), 2, "line 2"));
  EXPECT_TRUE(Exits(deployment.Try(set + Words{File("long", "12345\n")}), 2, "has 0 codes"));
  std::string legacy;
  for (int i = 0; i < 5'000; ++i) legacy += fmt::format("{:04}\r", i);
  deployment.Do(set + Words{File("legacy", legacy)});
  for (int i = 0; i < 1'000; ++i) ASSERT_GE(cursor.NextText(), "5000");
}

TEST_F(Forms, IndependentParsersAgreeWithTheBuiltInKinds) {
  deployment.allocators[0].process.Kill();
  for (const std::string kind : {"uuid4", "uuid7", "ulid", "ksuid", "nanoid", "objectid"}) {
    const std::string before =
        std::to_string(UnixMillis(std::chrono::floor<Duration>(std::chrono::system_clock::now())));
    const Path ids = File(kind, deployment.Do({"next", kind, "-n", "20000"}));
    const std::string last = Lines(Contents(ids)).back();
    const std::string time =
        At(MustExecute({ProgramPath("idlease"), "decode", "--json", "--layout", kind, "--", last}), "/time");
    EXPECT_EQ(MustExecute({"node", SourcePath("tests/node/check_built_ins.js"), kind, ids, before}),
              "20000 " + time + '\n');
    if (!kind.starts_with("uuid")) continue;
    EXPECT_EQ(MustExecute({"/usr/bin/python3", "-c",
                           "import sys, uuid; print({(u.version, u.variant) for u in map(uuid.UUID, "
                           "open(sys.argv[1]).read().split())})",
                           ids}),
              fmt::format("{{({}, 'specified in RFC 4122')}}\n", kind.back()));
  }
}

}  // namespace
}  // namespace idlease::test
