#pragma once

#include <deque>

#include "common/ids/setting_flags.h"
#include "tests/simulation/agent_node.h"

namespace idlease::sim {

struct WorldSetup {
  std::size_t allocators = 1;
  std::size_t agents = 1;
  AllocatorConfig config{.version = "sim", .store_kind = "simulated"};
  bool tracing = false;
  bool real_bytes = false;
};

// A store and its allocators.
struct Site {
  Site(Timeline& time, std::string_view secret) : store(time), token(secret) {}

  // Does what `init` would, to an empty store.
  void Found(Timeline& timeline, bool new_secrets);
  // Adds one, and starts it.
  AllocatorNode& AddAllocator(Timeline& timeline, AllocatorConfig config, std::string name);

  SimStore store;
  std::deque<AllocatorNode> allocators;
  std::string_view token;
};

// A whole cluster on one thread, newly founded and started. The same seed and calls give the same history.
class World {
 public:
  explicit World(std::uint64_t seed, const WorldSetup& setup = {});

  void RunFor(Micros length) {
    timeline.RunUntil([this] { return checker.violation().has_value(); }, length);
  }
  bool RunUntil(const std::function<bool()>& done, Micros limit) {
    return timeline.RunUntil([&] { return checker.violation() || done(); }, limit) && done();
  }

  // Calls an allocator, and runs the world until it answers.
  template <typename Make>
  auto Ask(std::size_t allocator, Make make) {
    return Ask(site, allocator, make);
  }
  template <typename Make>
  auto Ask(Site& at, std::size_t allocator, Make make) {
    using Outcome = decltype(Attempt(make(allocators[0].core())).await_resume());
    const auto outcome = std::make_shared<std::optional<Outcome>>();
    AllocatorNode& node = at.allocators[allocator];
    node.Call(make, [outcome](Outcome result) { *outcome = std::move(result); }, at.token);
    RunUntil([&, life = node.life()] { return outcome->has_value() || node.life() != life || !node.alive(); },
             1min);
    return outcome->value_or(Failure{ErrorCode::kUnreachable, "the allocator did not answer"});
  }

  // These run the world until they have their answer.
  Result<SequenceInfo> Create(const std::string& name, const SettingFlags& settings = {});
  Result<SequenceChanged> Change(const ChangeSequence& request);
  Result<std::vector<std::int64_t>> Draw(std::size_t agent, std::string_view name, std::int64_t count = 1,
                                         Form form = Form::kList);
  Result<std::vector<std::string>> DrawText(std::size_t agent, std::string_view name, std::int64_t count);
  // With the witnesses of all the allocators that answer.
  Result<RecoveryPlan> Recover(const Margins& margins = {}, std::size_t allocator = 0) {
    return Recover(site, margins, allocator);
  }
  Result<RecoveryPlan> Recover(Site& at, const Margins& margins, std::size_t allocator);
  bool AwaitServing();
  // As `idlease status` does, with an --allocator for each. The first of the two does not run the world.
  void GatherStatus(std::function<void(Result<Status>)> done);
  Result<Status> GatherStatus();

  Timeline timeline;
  Checker checker{timeline};
  WasteCheck waste{checker};
  Site site{timeline, kToken};
  SimStore& store = site.store;
  std::deque<AllocatorNode>& allocators = site.allocators;
  std::deque<AgentNode> agents;

 private:
  template <typename Id, typename Read>
  Result<std::vector<Id>> Draw(std::size_t agent, std::string_view name, std::int64_t count, Form form,
                               Read read);
};

}  // namespace idlease::sim
