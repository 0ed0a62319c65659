// The shuffle, the alphabets and the filters, alone and in a simulated cluster.
#include <cmath>
#include <numeric>
#include <set>

#include "common/ids/permutation.h"
#include "common/ids/setting_flags.h"
#include "common/ids/taken_filter.h"
#include "common/ids/word_filter.h"
#include "tests/support/properties.h"
#include "tests/unit/world_fixture.h"

namespace idlease::sim {
namespace {

std::vector<std::int64_t> Shuffled(std::string_view key, std::int64_t size, std::int64_t first,
                                   std::size_t count) {
  std::vector<std::int64_t> values(count);
  std::iota(values.begin(), values.end(), first);
  Permutation(key, size).Apply(values);
  return values;
}

// How many standard deviations the counts' chi-square is from that of a fair die.
double Surprise(const std::vector<int>& counts) {
  const double cells = static_cast<double>(counts.size());
  const double expected = std::accumulate(counts.begin(), counts.end(), 0.0) / cells;
  double chi_square = 0;
  for (const int count : counts) chi_square += (count - expected) * (count - expected) / expected;
  return std::abs(chi_square - (cells - 1)) / std::sqrt(2 * (cells - 1));
}

RC_GTEST_PROP(Permutation, ShufflesAWholeSpaceOneToOne, (const std::string& key)) {
  const auto size = *rc::gen::inRange<std::int64_t>(1, 1'200);
  const std::vector<std::int64_t> values = Shuffled(key, size, 0, static_cast<std::size_t>(size));
  Permutation permutation(key, size);
  for (std::int64_t counter = 0; const std::int64_t value : values) {
    RC_ASSERT(value >= 0 && value < size);
    RC_ASSERT(permutation.Invert(value) == counter++);
  }
}

RC_GTEST_PROP(Permutation, InvertsAtAnySize, (std::uint64_t bits)) {
  const std::int64_t size = kInt64Max - static_cast<std::int64_t>(bits >> *rc::gen::element(2, 30, 63));
  RC_ASSERT(Permutation("key", size).Invert(Shuffled("key", size, size - 1, 1)[0]) == size - 1);
}

// tests/node/reference_codes.js gave these. Users' stored codes depend on them, so they may never change.
TEST(Permutation, KnownAnswersFreezeTheMapping) {
  const auto code = [](std::string_view name, std::size_t length, std::int64_t counter) {
    const std::string alphabet = Must(ParseAlphabet(name));
    return Numerals(alphabet, length).Text(Shuffled("key", *CountTexts(alphabet, length), counter, 1)[0]);
  };
  EXPECT_EQ(code("base62", 7, 0), "9VMnQWd");
  EXPECT_EQ(code("base62", 7, 1), "Yrt94Nn");
  EXPECT_EQ(code("base62", 7, 3521614606207), "RuyVR1e");
  EXPECT_EQ(code("base62", 10, 123456789012345678), "9V7nYp8I19");
  EXPECT_EQ(code("base64url", 6, 1000000), "LyGYJi");
  EXPECT_EQ(code("base58", 9, 42), "5ruqHWLus");
  EXPECT_EQ(code("base36", 8, 42), "aa7u0w7g");
  EXPECT_EQ(code("digits", 18, 42), "782774477260678323");
  EXPECT_EQ(code("digits", 1, 3), "8");
  EXPECT_EQ(code("digits", 3, 999), "812");
}

TEST(Permutation, ConsecutiveCodesShowNoPatternAtAnyPositionOrBetweenNeighbours) {
  constexpr std::size_t kLength = 7;
  const Numerals numerals(kBase62, kLength);
  std::vector<std::string> codes;
  for (const std::int64_t value : Shuffled("key", *CountTexts(kBase62, kLength), 0, 200'000))
    codes.push_back(numerals.Text(value));
  for (std::size_t at = 0; at < kLength; ++at) {
    std::vector<int> alone(62);
    std::vector<int> with_next_code(std::size_t{62} * 62);
    std::vector<int> with_next_place(std::size_t{62} * 62);
    for (std::size_t i = 0; i + 1 < codes.size(); ++i) {
      const std::size_t digit = kBase62.find(codes[i][at]);
      ++alone[digit];
      ++with_next_code[digit * 62 + kBase62.find(codes[i + 1][at])];
      ++with_next_place[digit * 62 + kBase62.find(codes[i][(at + 1) % kLength])];
    }
    for (const auto* counts : {&alone, &with_next_code, &with_next_place})
      EXPECT_LT(Surprise(*counts), 4) << at;
  }
}

RC_GTEST_PROP(Numerals, WritesWhatDivisionWouldAndReadsItBack, (std::uint64_t bits)) {
  std::string alphabet(*rc::gen::resize(100, rc::gen::inRange<std::size_t>(2, 95)), '!');
  std::iota(alphabet.begin(), alphabet.end(), '!');
  const auto random =
      static_cast<std::int64_t>(bits * 0x9e3779b97f4a7c15 >> *rc::gen::resize(100, rc::gen::inRange(1, 64)));
  const std::size_t width = WidthOf(random, alphabet) + *rc::gen::element(0U, 0U, 2U);
  const std::int64_t last = CountTexts(alphabet, width) ? *CountTexts(alphabet, width) - 1 : kInt64Max;
  for (const std::int64_t value : {std::int64_t{0}, random, random - random % std::ssize(alphabet), last}) {
    std::string expected;
    for (std::int64_t rest = value; expected.size() < width; rest /= std::ssize(alphabet))
      expected.insert(0, 1, alphabet[static_cast<std::size_t>(rest % std::ssize(alphabet))]);
    const Numerals numerals(alphabet, width);
    RC_ASSERT(numerals.Text(value) == expected);
    RC_ASSERT(*numerals.TryRead(expected) == value);
    RC_ASSERT(!numerals.TryRead(expected + '!') && !numerals.TryRead(expected.substr(1)));
  }
}

TEST(Numerals, AOneCaseAlphabetReadsEitherCase) {
  EXPECT_EQ(Numerals(Must(ParseAlphabet("Base36")), 2).TryRead("Zz"), 1295);
  EXPECT_NE(Numerals(kBase62, 1).TryRead("a"), Numerals(kBase62, 1).TryRead("A"));
  EXPECT_FALSE(Numerals(Must(ParseAlphabet("base58")), 1).TryRead("l"));
  for (const char* alphabet : {"base32", "hex", "numeric", "Decimal", "A-Z", "0-9", "a", "aa", "a b", "aé"})
    EXPECT_TRUE(Fails(ParseAlphabet(alphabet), ErrorCode::kInvalid));
}

TEST(CodeSettings, TheMappingCannotBeChangedNorOverflow) {
  const Settings settings = Must(ParseSettings({{"kind", "code"}}));
  EXPECT_EQ(settings.Max(), 3'521'614'606'207);
  for (const char* flag : {"alphabet", "length", "algorithm", "kind", "start"})
    EXPECT_TRUE(Fails(ChangeSettings(settings, {{flag, "1"}}), ErrorCode::kInvalid, "cannot be changed"));
  EXPECT_TRUE(Fails(ChangeSettings(settings, {{"code_key", "1"}}), ErrorCode::kInvalid, "not a setting"));
  EXPECT_TRUE(Fails(ChangeSettings(settings, {{"max", "1"}}), ErrorCode::kInvalid, "needs --kind range"));
  EXPECT_TRUE(ParseSettings({{"kind", "code"}, {"length", "10"}}));
  EXPECT_TRUE(Fails(ParseSettings({{"kind", "code"}, {"length", "11"}}), ErrorCode::kInvalid,
                    "longest in this alphabet is 10"));
}

TEST(WordFilter, BlocksHundredsOfRudeWordsAndRoutesInAnyCase) {
  const WordFilter filter("");
  EXPECT_GT(SplitWords(kBuiltInWords).size(), 300U);
  for (const std::string_view word : SplitWords(kBuiltInWords))
    EXPECT_TRUE(filter.Blocks(fmt::format("0{}0", word))) << word;
  for (const char* code : {"HeAlTh", "9ADMIN9", "xx0Shit"}) EXPECT_TRUE(filter.Blocks(code)) << code;
  for (const char* code : {"healt", "0admi0n", "", "4551337"}) EXPECT_FALSE(filter.Blocks(code)) << code;
}

RC_GTEST_PROP(WordFilter, FindsWhatASearchForEachWordWould, ()) {
  const auto text = [](std::size_t most) {  // '1', 'q' and 'Q' share their low bits.
    return *rc::gen::container<std::string>(*rc::gen::resize(100, rc::gen::inRange<std::size_t>(1, most)),
                                            rc::gen::element('1', 'q', 'Q', 'z', '@'));
  };
  const std::vector<std::string> words{text(5), text(6), text(6)};
  const std::string code = text(9);
  const bool expected =
      std::ranges::any_of(words, [&](const std::string& word) { return Has(Lower(code), Lower(word)); });
  RC_ASSERT(WordFilter(*ParseBlocklist(Join(words, "\r\n"))).Blocks(code) == expected);
}

TEST(TakenFilter, MissesNoneAndMistakesAboutOneInAThousand) {
  TakenFilter built(200'000);
  for (std::int64_t code = 0; code < 400'000; code += 2) built.Add(code);
  const TakenFilter filter = Must(TakenFilter::FromBytes(built.bytes()));
  int mistaken = 0;
  for (std::int64_t code = 0; code < 400'000; code += 2) {
    ASSERT_TRUE(filter.MayContain(code));
    mistaken += filter.MayContain(code + 1) ? 1 : 0;
  }
  EXPECT_LT(mistaken, 300);
  EXPECT_EQ(Sha256(filter.bytes()),
            "9dfaa362b983fdec505101ab01eaa9252118684052dc03ab925576065c237e1b");  // The stored format.
  EXPECT_TRUE(Fails(TakenFilter::FromBytes("idlease-taken 2\n"), ErrorCode::kDamaged, "upgrade"));
  EXPECT_TRUE(Fails(TakenFilter::FromBytes(filter.bytes().substr(0, 100)), ErrorCode::kDamaged, "cut short"));
}

using CodeBatches = WorldFixture;

TEST_F(CodeBatches, SmallOnesDoNotStarveALargeOne) {
  World& world = Begin();
  Next("orders");
  Must(world.Create("links", {{"kind", "code"}}));
  Must(world.DrawText(0, "links", 1));
  Agent& agent = world.agents[0].core();
  const Now now = world.agents[0].ReadClocks();
  Order large;
  large.Begin("links", Form::kList, 20'000, now.boot);
  std::string issued;
  for (int turns = 0; !Must(agent.Fill(large, now)); ++turns) {
    ASSERT_LT(turns, 5);
    for (int i = 0; i < 5; ++i) {
      Order small;
      small.Begin("links", Form::kList, 1'000, now.boot);
      ASSERT_TRUE(Must(agent.Fill(small, now)));
      issued += small.text;
    }
  }
  issued += large.text;
  std::set<std::string> distinct;
  for (std::size_t at = 0; at < issued.size(); at += 7) distinct.insert(issued.substr(at, 7));
  EXPECT_EQ(large.text.size(), 7 * 20'000U);
  EXPECT_EQ(distinct.size(), issued.size() / 7);
}

class Codes : public WorldFixture, public testing::WithParamInterface<std::pair<const char*, std::size_t>> {};

INSTANTIATE_TEST_SUITE_P(Spaces, Codes,
                         testing::Values(std::pair("01", 1), std::pair("digits", 1), std::pair("xyz", 5),
                                         std::pair("base62", 2), std::pair("base58", 2),
                                         std::pair("base64url", 2), std::pair("base36", 3),
                                         std::pair("aAsS", 5)));

TEST_P(Codes, EveryUnfilteredCodeComesOnceAndThenTheEnd) {
  const auto [alphabet, length] = GetParam();
  World& world = Begin({.agents = 2});
  Next("orders");
  const Settings settings =
      Must(world.Create("links",
                        {{"kind", "code"}, {"alphabet", alphabet}, {"length", std::to_string(length)}}))
          .settings;
  const WordFilter filter("");
  std::multiset<std::string> expected;
  for (std::int64_t value = 0; value <= settings.Max(); ++value) {
    if (const std::string code = settings.Spelling()->Text(value); !filter.Blocks(code))
      expected.insert(code);
  }
  std::multiset<std::string> issued;
  for (const std::int64_t batch : {777, 10, 1}) {  // A refused batch must lose nothing.
    for (std::size_t refusals = 0, agent = 0; refusals < 2; agent = 1 - agent) {
      const Result<std::vector<std::string>> codes = world.DrawText(agent, "links", batch);
      if (codes) issued.insert(codes->begin(), codes->end());
      ASSERT_TRUE(codes || codes.Is(ErrorCode::kExhausted)) << codes.error().message;
      refusals = codes ? 0 : refusals + 1;
    }
  }
  EXPECT_EQ(issued, expected);
}

}  // namespace
}  // namespace idlease::sim
