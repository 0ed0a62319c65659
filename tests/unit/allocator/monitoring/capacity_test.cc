// Forecasts, from made-up histories and from a simulated cluster.
#include <cmath>

#include "allocator/core/monitoring/forecast.h"
#include "common/ids/setting_flags.h"
#include "tests/unit/world_fixture.h"

namespace idlease::sim {
namespace {

using Rate = std::function<double(double day)>;  // IDs a day.

constexpr double kHistoryDays = 28;
constexpr double kStep = 1.0 / 64;

// Samples as allocators would take and thin them, with each day up to 5% off its rate.
std::vector<UsageSample> Live(const Rate& rate, double days, std::uint64_t seed = 0) {
  Random random(seed);
  std::vector<UsageSample> samples;
  double used = 0;
  double noise = 1;
  for (int step = 0; step * kStep <= days + kStep; ++step) {
    if (seed > 0 && step % 64 == 0) noise = random.Between(950, 1050) / 1000.0;
    const std::int64_t total = std::llround(used);
    samples.push_back({.at = std::chrono::floor<std::chrono::days>(kStart) +
                             std::chrono::floor<Duration>(Days(step * kStep)),
                       .leased = total,
                       .remaining = 1'000'000'000,
                       .served = total});
    Thin(samples);
    used += noise * rate((step + 0.5) * kStep) * kStep;
  }
  return samples;
}

double TrueDaysLeft(const Rate& rate, double remaining) {
  double day = kHistoryDays;
  for (; remaining > 0; day += kStep) remaining -= rate(day + kStep / 2) * kStep;
  return day - kHistoryDays;
}

double Weekly(double day) {
  return static_cast<int>(day + 2) % 7 < 5 ? 1 + 0.8 * std::sin(6.283185 * day) : 0.2;
}

TEST(Forecast, IsWithinATenthOfTheTrueTimeLeft) {
  const std::vector<std::tuple<const char*, Model, Rate>> histories{
      {"steady", Model::kSteady, [](double) { return 3e6; }},
      {"weekly", Model::kSteady, [](double day) { return 3e6 * Weekly(day); }},
      {"doubling weekly", Model::kCompound, [](double day) { return 1e4 * std::exp2(day / 7); }},
      {"doubling monthly", Model::kCompound, [](double day) { return 1e6 * std::exp2(day / 30); }},
      {"doubling, with weekends", Model::kCompound,
       [](double day) { return 1e5 * std::exp2(day / 14) * Weekly(day); }},
  };
  for (const auto& [name, model, rate] : histories) {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
      const Trend trend = MakeForecast({Live(rate, kHistoryDays, seed)}).trend;
      ASSERT_EQ(trend.model, model) << name << seed;
      EXPECT_NEAR(trend.TimeToUse(1'000'000'000)->count() / TrueDaysLeft(rate, 1e9), 1, 0.1) << name << seed;
    }
  }
}

TEST(Forecast, OneBurstIsNotExtrapolatedWhereverItFalls) {
  for (const double at : {0.1, 9.9, 20.0, 27.8}) {
    for (const double size : {3e6, 1e9}) {
      const auto burst = [=](double day) { return day >= at && day < at + 0.2 ? size / 0.2 : 0; };
      const Trend trend =
          MakeForecast({Live([&](double day) { return 1e6 + burst(day); }, kHistoryDays)}).trend;
      EXPECT_EQ(trend.model, Model::kSteady);
      EXPECT_NEAR(trend.per_day, 1e6, 5e4) << at;
      EXPECT_EQ(MakeForecast({Live(burst, kHistoryDays)}).trend.model, Model::kIdle) << at;
    }
  }
}

TEST(Forecast, AHabitAndAStepUpDoCount) {
  const Trend imports =
      MakeForecast({Live([](double day) { return static_cast<int>(day) % 7 == 3 ? 7e6 : 0; }, kHistoryDays)})
          .trend;
  EXPECT_NEAR(imports.per_day, 1e6, 5e4);
  const Trend launch =
      MakeForecast({Live([](double day) { return day < 18 ? 1e5 : 1e6; }, kHistoryDays)}).trend;
  EXPECT_EQ(launch.model, Model::kSteady);
  EXPECT_NEAR(launch.per_day, 1e6, 5e4);
}

TEST(Forecast, TooLittleHistoryGivesNoDateUnlessTheEndIsNear) {
  const auto model = [](double per_day, double days) {
    return MakeForecast({Live([=](double) { return per_day; }, days)}).trend.model;
  };
  EXPECT_EQ(model(1e6, 0.9), Model::kUnknown);
  EXPECT_EQ(model(1e6, 1.1), Model::kSteady);
  EXPECT_EQ(model(1e9, 0.1), Model::kUnknown);
  EXPECT_EQ(model(1e9, 0.25), Model::kSteady);
  EXPECT_EQ(model(0, 2), Model::kIdle);
}

TEST(Forecast, TheHistoryStaysBoundedAndOutlivesAWrongClock) {
  std::vector<UsageSample> samples = Live([](double) { return 1e6; }, 400);
  EXPECT_LT(samples.size(), 95U);
  samples.push_back({.at = samples.back().at + 365 * 24h});
  Thin(samples);
  EXPECT_GT(samples.size(), 80U);
}

TEST(Levels, ComeAtTheirShareOrTheirTime) {
  const Settings settings = Must(ParseSettings({{"max", "1000"}, {"start", "400"}}));
  const auto level = [&](std::int64_t counter, double days) {
    return NameOf(AssessCapacity("", settings, counter,
                                 {Model::kSteady, static_cast<double>(1000 - counter) / days}, kStart)
                      .level);
  };
  EXPECT_EQ(level(499, 366), "ok");
  for (const auto& [counter, days, name] : {std::tuple(500, 366.0, "warning"),
                                            {400, 364.9, "warning"},
                                            {699, 91.0, "warning"},
                                            {700, 366.0, "critical"},
                                            {400, 89.9, "critical"},
                                            {899, 31.0, "critical"},
                                            {900, 366.0, "emergency"},
                                            {400, 29.9, "emergency"}}) {
    EXPECT_EQ(level(counter, days), name) << counter << " " << days;
  }
}

// Reports every 2 s make a simulated day cost seconds, so these take hours and leave the weeks to the tests
// above.
class Capacities : public WorldFixture {
 protected:
  static Capacity Of(World& world, const std::string& name, std::size_t allocator = 0) {
    return Must(world.Ask(allocator,
                          [=](Allocator& core) { return core.capacity().List({.sequence = name}, {}); }))
        .sequences.at(0);
  }
  // Each agent serves `ids` a minute.
  static void Serve(World& world, std::int64_t ids, std::chrono::minutes length) {
    for (; length > 0min; --length) {
      const Micros next = world.timeline.now() + 1min;
      for (std::size_t agent = 0; agent < world.agents.size(); ++agent)
        Must(world.Draw(agent, "orders", ids, Form::kList));
      world.RunFor(next - world.timeline.now());
    }
  }
};

TEST_F(Capacities, QuietAgentsAFloorAndARestartLeaveTheRateRightOnEveryAllocator) {
  World& world = Begin({.allocators = 2, .agents = 2}, {{"max", "int32"}, {"block_size", "1000000"}});
  Serve(world, 5, 3h);
  EXPECT_EQ(Of(world, "orders").model, Model::kUnknown);
  EXPECT_EQ(Of(world, "orders").exhausts_at, std::nullopt);
  for (const std::int64_t floor : {100'000'000, 200'000'000}) {
    Must(world.Change({.name = "orders", .floor = floor}));
    Serve(world, 5, 5h);
    Restart(world.allocators[1]);
    Serve(world, 5, 6h);
  }
  world.RunFor(30s);
  const Capacity capacity = Of(world, "orders");
  EXPECT_EQ(capacity.model, Model::kSteady);
  EXPECT_NEAR(static_cast<double>(*capacity.per_day), 14'400, 700);
  EXPECT_EQ(capacity.wasted, 0);
  EXPECT_EQ(Of(world, "orders", 1).exhausts_at, capacity.exhausts_at);
}

TEST_F(Capacities, AHundredRestartsAreShownAndCounted) {
  World& world = Begin({}, {{"max", "int32"}, {"block_size", "10000000"}});
  for (int restarts = 0; restarts < 100; ++restarts) {
    Serve(world, 1, 4min);
    Restart(world.agents[0]);
  }
  Serve(world, 1, 50min);  // Four samples.
  const Capacity capacity = Of(world, "orders");
  EXPECT_EQ(capacity.wasted, 100 * (10'000'000 - 4));
  EXPECT_NEAR(static_cast<double>(*capacity.per_day), 3.6e9, 3.6e8);
  EXPECT_EQ(capacity.level, Level::kEmergency);
  EXPECT_TRUE(Has(Problems(), "capacity_emergency: 47.0% used. Runs out: 20"));
}

TEST_F(Capacities, NothingIsWastedUntilAnAgentRestartsAndThenAllThatItHeldIs) {
  World& world = Begin({.allocators = 2, .agents = 2}, {{"max", "int32"}, {"block_size", "1000"}});
  const auto expect_no_waste = [&](Duration length) {
    for (; length > 0s; length -= 1s) {
      Must(world.Draw(0, "orders", 7));
      world.RunFor(1s);
      ASSERT_EQ(Of(world, "orders", 1).wasted.value_or(0), 0) << length.count();
    }
  };
  Must(world.Draw(1, "orders", 800));
  expect_no_waste(1min);
  Restart(world.allocators[0]);
  expect_no_waste(30s);
  world.allocators[0].Pause(20s);
  expect_no_waste(30s);
  Must(world.Change({.name = "orders", .settings = {{"reserve", "20m"}}}));
  world.agents[1].reply_delay = 2200ms;
  expect_no_waste(1min);

  const std::int64_t held = world.agents[1].core().DescribeHoldings().holdings.at(0).held;
  ASSERT_GT(held, 0);
  Restart(world.agents[1]);
  world.RunFor(1min);
  for (const std::size_t allocator : {0U, 1U}) EXPECT_EQ(Of(world, "orders", allocator).wasted, held);
}

TEST_F(Capacities, WasteIsRememberedAndStillCountedAfterAFloorAndARecovery) {
  World& world = Begin({}, {{"block_size", "1000"}});
  std::int64_t lost = 0;
  const auto lose_a_block = [&] {
    Restart(world.agents[0]);
    Next("orders");
    world.RunFor(1min);
    Restart(world.agents[0]);
    world.RunFor(3min);
    EXPECT_EQ(Of(world, "orders").wasted, lost += 999);
  };
  lose_a_block();
  Must(world.Change({.name = "orders", .floor = 1'000'001}));
  world.RunFor(1min);
  lose_a_block();
  world.store.Put(kClusterKey, nullptr);
  world.RunFor(5s);
  Must(world.Recover());
  world.RunFor(1min);
  lose_a_block();
}

TEST_F(Capacities, SteadyUseTowardTheEndOfAnInt32IsForecastAndEndsExactlyThere) {
  World& world = Begin({}, {{"max", "int32"}, {"start", "2147000000"}});
  Serve(world, 1'000, 6h);
  const WallTime forecast = Of(world, "orders").exhausts_at.value();
  const WallTime asked = TrueTime();
  Serve(world, 1'000, 123min);
  EXPECT_NEAR(Days(forecast - asked) / (TrueTime() - asked), 1, 0.1);
  EXPECT_EQ(Must(world.Draw(0, "orders", 648)).back(), 2'147'483'647);
  EXPECT_TRUE(Fails(world.Draw(0, "orders"), ErrorCode::kExhausted));
}

TEST_F(Capacities, FromNinetyFivePercentRestartsCannotWasteTheRest) {
  World& world = Begin({}, {{"max", "100000000"}, {"start", "94000001"}, {"block_size", "1000000"}});
  for (int restarts = 0; restarts < 100; ++restarts) {
    Next("orders");
    world.RunFor(1s);
    Restart(world.agents[0]);
  }
  EXPECT_LT(Next("orders"), 95'050'000);
}

TEST_F(Capacities, TimeBitsThatEndInThirtyDaysAreAnEmergency) {
  World& world = Begin({}, {}, {{"bits", "32,0,10,12"}, {"epoch", FormatTime(kStart - 20 * 24h)}});
  Next("events");
  const Capacity capacity = Of(world, "events");
  EXPECT_EQ(capacity.exhausts_at, kStart - 20 * 24h + Duration(std::int64_t{1} << 32));
  EXPECT_EQ(capacity.free_workers, 1023);
  EXPECT_TRUE(Has(Problems(), "capacity_emergency"));
}

}  // namespace
}  // namespace idlease::sim
