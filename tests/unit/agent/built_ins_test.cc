#include "agent/core/supply/built_ins.h"
#include "common/ids/decoding.h"
#include "tests/simulation/entropy.h"
#include "tests/support/results.h"

namespace idlease {
namespace {

const WallTime kToday = FromUnixMillis(1'800'000'000'000);

std::string TimeOf(std::string_view kind, std::string_view id) {
  return FormatTime(Must(DecodeId(*FindBuiltIn(kind), id)).time.value());
}

std::string Write(std::string_view kind, const Ingredients& ingredients) {
  std::string text(FindBuiltIn(kind)->width, '?');
  FindBuiltIn(kind)->write(ingredients, text.data());
  return text;
}

class BuiltInIds : public testing::Test {
 protected:
  std::vector<std::string> Take(std::string_view kind, std::int64_t count, WallTime now) {
    Order order;
    order.Begin(kind, Form::kList, count, {});
    while (Must(built_ins_.Fill(*FindBuiltIn(kind), order, {{}, now})) != Filling::kDone) continue;
    std::vector<std::string> ids;
    for (std::size_t at = 0; at < order.text.size(); at += order.width)
      ids.push_back(order.text.substr(at, order.width));
    return ids;
  }

 private:
  Budget budget_;
  BuiltIns built_ins_{sim::SeededEntropy(), budget_};
};

TEST(BuiltInKinds, ReadAndWriteThePublishedExamples) {
  EXPECT_EQ(TimeOf("uuid7", "017F22E2-79B0-7CC3-98C4-DC0C0C07398F"), "2022-02-22T19:22:22.000Z");
  EXPECT_EQ(Write("uuid7", {0x017F22E279B0, 0xCC3ULL << 30 | 0x18C4DC0C, 0x0C07398F}),
            "017f22e2-79b0-7cc3-98c4-dc0c0c07398f");
  EXPECT_EQ(TimeOf("ulid", "01ARYZ6S41TSV4RRFFQ69G5FAV"), FormatTime(FromUnixMillis(1469918176385)));
  EXPECT_EQ(Write("ulid", {1469918176385}), "01ARYZ6S410000000000000000");
  const __uint128_t payload = __uint128_t{0xB5A1CD34B5F99D11} << 64 | 0x54FB6853345C9735;
  EXPECT_EQ(Write("ksuid", {107608047, static_cast<std::uint64_t>(payload >> 86), payload}),
            "0ujtsYcgvSTl8PAuAdqWYSMnLOv");
  EXPECT_EQ(TimeOf("ksuid", "0ujtsYcgvSTl8PAuAdqWYSMnLOv"), FormatTime(WallTime(1'507'608'047s)));
  EXPECT_EQ(Write("ksuid", {0xffffffff, 0x3ffffffffff, ~__uint128_t{0}}), "aWgEPTl1tmebfsQzFP4bxwgy80V");
  EXPECT_EQ(TimeOf("ksuid", "aWgEPTl1tmebfsQzFP4bxwgy80V"), "2150-06-19T23:21:35.000Z");
  EXPECT_EQ(TimeOf("objectid", "800000000000000000000000"), "2038-01-19T03:14:08.000Z");
}

TEST(BuiltInKinds, RefuseWhatIsNotOfTheKind) {
  for (const auto& [kind, id] :
       std::vector<std::pair<const char*, const char*>>{{"uuid4", "017f22e2-79b0-7cc3-98c4-dc0c0c07398f"},
                                                        {"uuid7", "017f22e2-79b0-7cc3-c8c4-dc0c0c07398f"},
                                                        {"uuid7", "017f22e2-79b0-7cc3-98c4-dc0c0c0739-f"},
                                                        {"uuid7", "ffffffff-ffff-7cc3-98c4-dc0c0c07398f"},
                                                        {"ulid", "81ARYZ6S41TSV4RRFFQ69G5FAV"},
                                                        {"ulid", "01ARYZ6S41TSV4RRFFQ69G5FAU"},
                                                        {"ksuid", "aWgEPTl1tmebfsQzFP4bxwgy80W"},
                                                        {"nanoid", "aaaaaaaaaaaaaaaaaaaa!"},
                                                        {"objectid", ""}}) {
    EXPECT_TRUE(Fails(DecodeId(*FindBuiltIn(kind), id), ErrorCode::kInvalid)) << id;
  }
}

TEST_F(BuiltInIds, SortBytewiseThoughTheClockStepsBack) {
  for (const char* kind : {"uuid7", "ulid", "ksuid", "objectid"}) {
    std::vector<std::string> ids;
    for (const Duration offset : std::vector<Duration>{0s, 0s, 1ms, -1h, 1s, -kToday.time_since_epoch(), 2s})
      std::ranges::copy(Take(kind, 5'000, kToday + offset), std::back_inserter(ids));
    ASSERT_EQ(ids.size(), 35'000U);
    EXPECT_EQ(std::ranges::adjacent_find(ids, std::greater_equal()), ids.end()) << kind;
    EXPECT_EQ(TimeOf(kind, ids.back()), FormatTime(kToday + 2s));
  }
}

TEST_F(BuiltInIds, EveryRandomPlaceTakesEachCharacterEvenly) {
  for (const auto& [kind, from, radix] : {std::tuple("nanoid", 0U, 64), std::tuple("uuid4", 20U, 16),
                                          std::tuple("uuid7", 28U, 16), std::tuple("ulid", 19U, 32)}) {
    const std::vector<std::string> ids = Take(kind, std::int64_t{1'000} * radix, kToday);
    for (std::size_t at = from; at < ids[0].size(); ++at) {
      std::map<char, int> counts;
      for (const std::string& id : ids) ++counts[id[at]];
      if (at == 23 && counts.size() == 1) continue;  // A hyphen.
      ASSERT_EQ(std::ssize(counts), radix) << kind << at;
      for (const auto& [character, count] : counts) EXPECT_NEAR(count, 1'000, 160) << kind << at << character;
    }
  }
}

TEST(MonotonicCounter, AFullCounterBorrowsOneTickAndTimeDoesNotRunAway) {
  const BuiltInKind::Clock clock{.last_counter = 15, .seed_mask = 7};
  MonotonicCounter ratchet;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> stamps;
  for (std::uint64_t now = 100; now < 110; ++now) {
    for (int i = 0; i < (now == 100 ? 12 : 3); ++i) {
      ratchet.Advance(clock, now, [] { return ~std::uint64_t{0}; });
      stamps.emplace_back(ratchet.tick(), ratchet.counter());
    }
    EXPECT_EQ(ratchet.tick(), std::max<std::uint64_t>(now, 101));
  }
  EXPECT_EQ(std::ranges::adjacent_find(stamps, std::greater_equal()), stamps.end());
}

TEST(MonotonicCounter, AnObjectIdsCounterNeitherWrapsNorMovesTheTime) {
  MonotonicCounter ratchet;
  const auto advance = [&] {
    ratchet.Advance(*FindBuiltIn("objectid")->clock, 1, [] { return ~std::uint64_t{0}; });
  };
  for (int i = 0; i <= 1 << 23; ++i) advance();
  EXPECT_EQ(Write("objectid", {ratchet.tick(), ratchet.counter()}), "000000017fffffffffffffff");
  advance();
  EXPECT_EQ(Write("objectid", {ratchet.tick(), ratchet.counter()}), "000000018000000000000000");
}

}  // namespace
}  // namespace idlease
