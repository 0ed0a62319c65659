// P7 with real processes: what a stalled or slow allocator costs, and what `capacity` says of waste.
#include <csignal>

#include "common/api/sequences.h"
#include "tests/integration/expectations.h"
#include "tests/support/admin.h"

namespace idlease::test {
namespace {

constexpr std::size_t kAgents = 3;
// Time for several retries.
constexpr Duration kStall = 5 * kExchangeTimeout;

std::int64_t Wasted(const Deployment& deployment) {
  return Must(Admin(deployment).Call(GetCapacity{.sequence = "orders"})).sequences.at(0).wasted.value_or(0);
}

class Stalls : public testing::Test {
 protected:
  void SetUp() override {
    deployment_.CreateSequences({"--reserve", "10s"});
    deployment_.Do({"sequence", "set", "orders", "--block-size", "1000"});
    load_.emplace(deployment_, 20, 20ms);
    ASSERT_TRUE(load_->AwaitProgress());
  }

  void SetLinks(Proxy::Mode mode) {
    for (Deployment::Daemon& agent : deployment_.agents) agent.SetLinks(mode);
  }

  // Draws past all that was leased during the stall, and then looks for leases that nobody served.
  void ExpectNoLoss() {
    const std::int64_t leased = *Must(Admin(deployment_).Call(ShowSequence{.name = "orders"})).next;
    for (std::size_t agent = 0; agent < kAgents; ++agent)
      ASSERT_TRUE(Eventually([&] { return deployment_.Next("orders", agent) >= leased; }, 120s));
    ExpectUniqueAndRising(*load_);
    for (std::size_t agent = 0; agent < kAgents; ++agent)
      EXPECT_EQ(load_->CountLostLeases(deployment_, agent), 0);
    EXPECT_EQ(Wasted(deployment_), 0);
  }

  Deployment deployment_{{.zookeepers = 1, .agents = kAgents, .fragile = true}};
  std::optional<Load> load_;
};

TEST_F(Stalls, APausedAllocatorCostsNoLease) {
  deployment_.allocators[0].process.Signal(SIGSTOP);
  std::this_thread::sleep_for(kStall);
  deployment_.allocators[0].process.Signal(SIGCONT);
  // It has yet to find that ZooKeeper dropped it meanwhile.
  ASSERT_TRUE(Eventually([&] { return deployment_.Try({"sequence", "show", "orders"}).status == 0; }));
  ExpectNoLoss();
}

TEST_F(Stalls, LostRepliesCostNoLease) {
  SetLinks(Proxy::Mode::kLosesReplies);
  std::this_thread::sleep_for(kStall);
  SetLinks(Proxy::Mode::kOpen);
  ExpectNoLoss();
}

TEST_F(Stalls, ASlowAllocatorStillServesAndCostsNoLease) {
  SetLinks(Proxy::Mode::kDelaysReplies);
  std::this_thread::sleep_for(kStall);
  ExpectNoLoss();
  deployment_.agents[0].process.Restart();
  EXPECT_GT(deployment_.Next("events"), 0);
  EXPECT_TRUE(Has(deployment_.agents[1].process.Log(), "slow_allocator"));
}

TEST(Waste, IsNoneAfterABurstAndThenExactlyWhatAKilledAgentHeld) {
  Deployment deployment;
  deployment.Do({"sequence", "create", "orders"});
  deployment.Do({"next", "orders", "-n", "800"});
  const auto count_samples = [&] {
    return Must(Admin(deployment).Call(GetCapacity{.sequence = "orders"})).sequences.at(0).history.size();
  };
  // The history is thinned, so its length stops growing at the first sample, the latest four and the present.
  ASSERT_TRUE(Eventually([&] { return Wasted(deployment) != 0 || count_samples() >= 6; }, 120s));
  EXPECT_EQ(Wasted(deployment), 0);

  deployment.agents[0].process.Kill();
  ASSERT_TRUE(Eventually([&] { return Wasted(deployment) != 0; }, 120s));
  EXPECT_EQ(Wasted(deployment), kDefaultBlockSize - 800);
}

TEST(Waste, ABlockSizeThatRestartsWouldUseUpIsShownAndAsked) {
  const Deployment deployment;
  const Words huge{"--block-size", "1000000000"};
  const Words create{"sequence", "create", "orders", "--max", "int32"};
  EXPECT_TRUE(Exits(deployment.Try(create + huge), 1, "about 3 starts would use it up"));
  deployment.Do(create);
  const Words set = Words{"sequence", "set", "orders"} + huge;
  EXPECT_TRUE(Exits(deployment.Try(set), 1, "about 3 starts would use it up"));
  EXPECT_TRUE(Has(deployment.Do({"sequence", "show", "orders"}), "42949\n"));
  deployment.Do({"sequence", "set", "orders", "--block-size", "1000000"});
  deployment.Do(set + Words{"--yes"});
}

}  // namespace
}  // namespace idlease::test
