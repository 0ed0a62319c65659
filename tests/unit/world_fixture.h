#pragma once

#include "common/ids/setting_flags.h"
#include "tests/simulation/world.h"
#include "tests/support/results.h"

namespace idlease::sim {

// A test told in a simulated world, whose checker sees every ID and has the last word.
class WorldFixture : public testing::Test {
 protected:
  // Starts a cluster with a range sequence "orders" and a Snowflake sequence "events".
  World& Begin(const WorldSetup& setup = {}, const SettingFlags& orders = {}, SettingFlags events = {}) {
    world_.emplace(1, setup);
    events["kind"] = "snowflake";
    Must(world_->Create("orders", orders));
    layout_ = Must(world_->Create("events", events)).settings.snowflake()->layout;
    return *world_;
  }

  std::int64_t Next(std::string_view name, std::size_t agent = 0) {
    return Must(world_->Draw(agent, name)).at(0);
  }
  SnowflakeParts NextParts(std::size_t agent = 0) { return Must(layout_.Decode(Next("events", agent))); }
  WallTime TrueTime() const { return kStart + std::chrono::floor<Duration>(world_->timeline.now()); }

  Status Assess(std::size_t allocator = 0) {
    return Must(world_->Ask(allocator, [](Allocator& core) { return core.Assess(); }));
  }
  // The codes and messages of the status's problems.
  std::string Problems(std::size_t allocator = 0) {
    std::string text;
    for (const Problem& problem : Assess(allocator).problems)
      text += fmt::format("{}: {}\n", problem.code, problem.message);
    return text;
  }

  static void Restart(Process& process) {
    process.Kill();
    process.Start();
  }

  void TearDown() override {
    ASSERT_TRUE(world_);
    EXPECT_EQ(world_->checker.violation(), std::nullopt);
    EXPECT_GT(world_->checker.issued(), 0);
  }

 private:
  std::optional<World> world_;
  Layout layout_;
};

}  // namespace idlease::sim
