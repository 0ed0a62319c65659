// The block pool, the prefetch rule, the ID clock, the Snowflake generator and the back-off.

#include "agent/core/link/backoff.h"
#include "agent/core/supply/block_pool.h"
#include "agent/core/supply/id_clock.h"
#include "agent/core/supply/prefetch.h"
#include "agent/core/supply/snowflake_generator.h"
#include "tests/support/properties.h"
#include "tests/support/results.h"

namespace idlease {
namespace {

constexpr BootTime kBoot(1h);
constexpr WallTime kWall = FromUnixMillis(1'800'000'000'000);

RC_GTEST_PROP(BlockPool, IdsRiseWhateverOrderLeasesArriveIn, ()) {
  const std::int64_t step = *rc::gen::inRange(1, 4);
  BlockPool pool(step);
  std::int64_t last = -1;
  std::int64_t accepted = 0;
  std::int64_t taken = 0;
  for (int i = 0; i < 40; ++i) {
    const std::int64_t first = step * (10 * i + *rc::gen::resize(100, rc::gen::inRange(0, 30)));
    if (pool.Accept({first, first + 9 * step})) accepted += 10;
    if (pool.held() == 0) continue;
    const idlease::Run run = pool.Take(*rc::gen::inRange(1, 15));
    RC_ASSERT(run.first > last);
    last = run.Last();
    taken += run.count;
  }
  RC_ASSERT(taken > 0 && taken + pool.held() == accepted);
}

TEST(BlockPool, JoinsNeighbouringLeasesAndSkipsARunThatIsTooShort) {
  BlockPool pool(1);
  ASSERT_TRUE(pool.Accept({1, 3}) && pool.Accept({11, 13}) && pool.Accept({14, 16}));
  EXPECT_FALSE(pool.Accept({16, 20}));
  EXPECT_FALSE(pool.SkipToRunOf(7));
  EXPECT_EQ(pool.held(), 9);
  EXPECT_TRUE(pool.SkipToRunOf(6));
  pool.DropBelow(12);
  EXPECT_EQ(pool.Take(100).first, 12);
  EXPECT_EQ(pool.held(), 0);
}

TEST(Prefetch, AsksOnceATenthOfTheBlockIsUsed) {
  Prefetch prefetch(30min);
  prefetch.Count(99'999, kBoot);
  EXPECT_EQ(prefetch.Wanted({900'001, kJsSafeMax, 1'000'000}, kBoot), 0);
  EXPECT_EQ(prefetch.Wanted({900'000, kJsSafeMax, 1'000'000}, kBoot), 1);
}

RC_GTEST_PROP(Prefetch, HoldsTheReserveAfterHalfOfItAndNeverTooMuch, ()) {
  constexpr int kReserveSeconds = 400;
  const std::int64_t rate = *rc::gen::resize(100, rc::gen::inRange(1, 100'000));
  const std::int64_t block = *rc::gen::element(1, 1'000, 1'000'000);
  std::int64_t remaining = *rc::gen::element(kJsSafeMax, std::int64_t{2'000'000'000});
  Prefetch prefetch(kReserveSeconds * 1s);
  std::int64_t held = 0;
  for (int second = 1; second <= 2 * kReserveSeconds; ++second) {
    const BootTime now = kBoot + second * 1s;
    prefetch.Count(rate, now);
    held = std::max<std::int64_t>(0, held - rate);
    const std::int64_t share = remaining / 1000;
    const std::int64_t leased = (prefetch.Wanted({held, remaining, block}, now) + block - 1) / block * block;
    held += leased;
    remaining -= leased;
    RC_ASSERT(held <= 2 * block + std::min(3 * prefetch.served(), share));
    if (2 * second >= kReserveSeconds) RC_ASSERT(held >= std::min(rate * kReserveSeconds, remaining / 1000));
  }
}

TEST(Prefetch, HoldsTheReserveOfASlowCallerWhoseIdsAreDrawnInBatches) {
  constexpr int kReserveSeconds = 400;
  constexpr std::int64_t kBatch = 32;
  for (int per_reserve = 1; per_reserve < 1'000; ++per_reserve) {
    Prefetch prefetch(kReserveSeconds * 1s);
    std::int64_t held = 0;
    for (int second = 1; second <= 4 * kReserveSeconds; ++second) {
      const BootTime now = kBoot + second * 1s;
      const int issued = 1 + second * per_reserve / kReserveSeconds;
      if (issued > prefetch.served()) {
        prefetch.Count(kBatch, now);
        held = std::max<std::int64_t>(0, held - kBatch);
      }
      held += prefetch.Wanted({held, kJsSafeMax, 1, kBatch}, now);
      if (2 * second < kReserveSeconds) continue;
      ASSERT_GE(held + prefetch.served() - issued, per_reserve) << "after " << second << " s";
    }
  }
}

TEST(IdClock, IsSetOnlyOnceTheClocksAgreeWithinTheToleranceAndTheRoundTrip) {
  const auto agrees = [](Duration host_ahead) {
    IdClock clock;
    clock.Observe(kWall, kBoot - 100ms, {kBoot, kWall + host_ahead});
    EXPECT_NE(clock.IsSet(), clock.alarm().has_value());
    return clock.IsSet();
  };
  EXPECT_TRUE(agrees(2100ms) && agrees(-2000ms));
  EXPECT_FALSE(agrees(2101ms) || agrees(-2001ms));
}

TEST(IdClock, GoesForwardAtOnceAndBackOnlyByRunningSlower) {
  IdClock clock;
  clock.Observe(kWall, kBoot, {kBoot, kWall});
  clock.Observe(kWall, kBoot, {kBoot, kWall + 1s});
  EXPECT_EQ(clock.Read(kBoot), kWall + 1s);
  clock.Observe(kWall, kBoot, {kBoot, kWall});
  EXPECT_EQ(clock.Read(kBoot + 1s), kWall + 1500ms);
  EXPECT_EQ(clock.Read(kBoot + 5s), kWall + 5s);
}

RC_GTEST_PROP(IdClock, NeverGoesBack,
              (const std::vector<std::tuple<std::int16_t, std::int16_t, std::uint8_t>>& steps)) {
  IdClock clock;
  clock.Observe(kWall, kBoot, {kBoot, kWall});
  Duration elapsed{};
  for (const auto& [host_error, allocator_error, pause] : steps) {
    const WallTime before = clock.Read(kBoot + elapsed);
    elapsed += Duration(pause);
    const Now now{kBoot + elapsed, kWall + elapsed + Duration(host_error / 8)};
    clock.Observe(kWall + elapsed + Duration(allocator_error / 8), now.boot, now);
    RC_ASSERT(UnixMillis(clock.Read(now.boot)) >= UnixMillis(before));
  }
}

class Generator : public testing::Test {
 protected:
  std::int64_t Count(std::int64_t most, WallTime now) {
    return generator.Take(most, now, random).value_or(idlease::Run()).count;
  }

  Layout layout = *FindLayout("default");
  SnowflakeGenerator generator{layout};
  Random random{1};
};

TEST_F(Generator, StampsOnlyFromTheLeasesStartToJustBelowItsCeiling) {
  generator.Begin(7, kWall, kWall + 10ms);
  EXPECT_EQ(Count(1, kWall - 1ms), 0);
  EXPECT_EQ(Count(1, kWall), 1);
  EXPECT_EQ(Count(1, kWall + 9ms), 1);
  EXPECT_EQ(Count(1, kWall + 10ms), 0);
  EXPECT_FALSE(generator.NextChance(kWall + 9ms));
  EXPECT_EQ(generator.End(7), kWall + 10ms);
  EXPECT_EQ(Count(1, kWall + 9ms), 0);
}

TEST_F(Generator, TheCounterNeverWraps) {
  generator.Begin(7, kWall, kWall + 1s);
  EXPECT_EQ(Count(5000, kWall), 4096);
  EXPECT_EQ(Count(1, kWall), 0);
  EXPECT_EQ(generator.NextChance(kWall), kWall + 1ms);
}

TEST_F(Generator, UsesItsSlotsInAscendingOrderAndANewOneFromTheNextTick) {
  generator.Begin(7, kWall, kWall + 1s);
  std::vector<int> slots;
  const auto drain = [&](WallTime now) {
    while (const auto run = generator.Take(4096, now, random))
      slots.push_back(Must(layout.Decode(run->first)).worker);
  };
  drain(kWall);
  generator.Begin(9, kWall, kWall + 2ms);
  generator.Begin(3, kWall, kWall + 1s);
  for (const Duration later : {0ms, 1ms, 2ms}) drain(kWall + later);
  EXPECT_EQ(slots, (std::vector{7, 3, 7, 9, 3, 7}));
  EXPECT_EQ(generator.End(9), kWall + 2ms);
}

TEST_F(Generator, StopsAtTheEndOfTheTimeBits) {
  generator.Begin(1023, layout.End() - 1s, layout.End() + 1s);
  EXPECT_EQ(generator.Take(4096, layout.End() - 1ms, random).value_or(idlease::Run()).Last(), kInt64Max);
  EXPECT_EQ(Count(1, layout.End()), 0);
}

TEST_F(Generator, OneIdEveryTenMillisecondsLeavesEvenRemainders) {
  constexpr int kIds = 200'000;
  generator.Begin(7, kWall, kWall + 1h);
  std::vector<std::int64_t> ids;
  ids.reserve(kIds);
  for (int i = 0; i < kIds; ++i)
    ids.push_back(generator.Take(1, kWall + i * 10ms, random).value_or(idlease::Run()).first);
  for (const int modulus : {2, 4, 16, 256, 1024}) {
    std::map<std::int64_t, int> counts;
    for (const std::int64_t id : ids) ++counts[id % modulus];
    const double even = static_cast<double>(kIds) / modulus;
    for (int remainder = 0; remainder < modulus; ++remainder)
      EXPECT_NEAR(counts[remainder], even, 5 * std::sqrt(even));
  }
}

TEST(Backoff, TriesEveryAllocatorAtOnceThenPausesLongerWithJitter) {
  Backoff backoff;
  Random random(1);
  std::set<BootTime> retries;
  for (int round = 0; round < 20; ++round) {
    backoff.NoteFailure({ErrorCode::kUnauthorized, "wrong token"}, kBoot, kBoot, 2, random);
    EXPECT_EQ(backoff.retry_at(), kBoot);
    backoff.NoteFailure({ErrorCode::kUnreachable, "refused"}, kBoot, kBoot, 2, random);
    EXPECT_GE(backoff.retry_at(), kBoot + (round < 5 ? kMinBackoff : kMaxBackoff) / 2);
    EXPECT_LE(backoff.retry_at(), kBoot + (round == 0 ? kMinBackoff : kMaxBackoff));
    retries.insert(backoff.retry_at());
  }
  EXPECT_GT(retries.size(), 15U);
  EXPECT_EQ(backoff.error().value_or(Failure()).message, "wrong token");
}

}  // namespace
}  // namespace idlease
