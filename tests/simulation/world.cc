#include "tests/simulation/world.h"

#include "common/api/status_summary.h"
#include "common/base/crypto.h"
#include "tests/simulation/bytes.h"

namespace idlease::sim {

void Site::Found(Timeline& timeline, bool new_secrets) {
  const Cluster cluster{.receipt_key = timeline.random.Tag(),
                        .tokens = {{{"admin", Role::kAdmin}, Sha256(token)}},
                        .founded_at = kStart + std::chrono::floor<Duration>(timeline.now()),
                        .new_secrets = new_secrets};
  store.Put(kClusterKey, Share({.cluster = timeline.random.Tag().substr(0, 8), .body = cluster}));
}

AllocatorNode& Site::AddAllocator(Timeline& timeline, AllocatorConfig config, std::string name) {
  config.address = std::move(name);
  AllocatorNode& node = allocators.emplace_back(timeline, store, std::move(config));
  node.Start();
  return node;
}

World::World(std::uint64_t seed, const WorldSetup& setup) : timeline(seed) {
  timeline.tracing = setup.tracing;
  timeline.real_bytes = setup.real_bytes;
  store.on_write = std::bind_front(&WasteCheck::NoteWrite, &waste);
  store.on_restore = [this] { waste.ExcuseOneLeaseEach(); };
  site.Found(timeline, true);
  std::vector<AllocatorNode*> nodes;
  while (nodes.size() < setup.allocators)
    nodes.push_back(&site.AddAllocator(timeline, setup.config, fmt::format("allocator{}", nodes.size())));
  for (std::size_t i = 0; i < setup.agents; ++i)
    agents.emplace_back(timeline, fmt::format("agent{}", i), nodes, checker, waste).Start();
  AwaitServing();
}

Result<SequenceInfo> World::Create(const std::string& name, const SettingFlags& settings) {
  Result<SequenceInfo> created =
      Ask(0, [=](Allocator& core) { return core.Create({.name = name, .settings = settings}, "admin"); });
  if (created) checker.Expect(name, created->settings);
  return created;
}

Result<SequenceChanged> World::Change(const ChangeSequence& request) {
  Result<SequenceChanged> changed = Ask(0, [=](Allocator& core) { return core.Change(request, "admin"); });
  if (changed) checker.Expect(request.name, changed->settings);
  return changed;
}

template <typename Id, typename Read>
Result<std::vector<Id>> World::Draw(std::size_t agent, std::string_view name, std::int64_t count, Form form,
                                    Read read) {
  const auto outcome = std::make_shared<std::optional<Result<std::vector<Id>>>>();
  agents[agent].Draw(name, form, count, [outcome, read](const Result<const Order*>& order) {
    *outcome = order ? Result<std::vector<Id>>(std::vector<Id>()) : order.error();
    if (order) read(**order, ***outcome);
  });
  RunUntil([&] { return outcome->has_value(); }, 1min);
  return outcome->value_or(Failure{ErrorCode::kUnreachable, "the agent did not answer"});
}

Result<std::vector<std::int64_t>> World::Draw(std::size_t agent, std::string_view name, std::int64_t count,
                                              Form form) {
  return Draw<std::int64_t>(agent, name, count, form, [](const Order& order, auto& ids) {
    for (const Run& run : order.runs) {
      for (std::int64_t i = 0; i < run.count; ++i) ids.push_back(run.first + i * run.step);
    }
  });
}

Result<std::vector<std::string>> World::DrawText(std::size_t agent, std::string_view name,
                                                 std::int64_t count) {
  return Draw<std::string>(agent, name, count, Form::kList, [](const Order& order, auto& ids) {
    for (std::size_t at = 0; at < order.text.size(); at += order.width)
      ids.push_back(order.text.substr(at, order.width));
  });
}

Result<RecoveryPlan> World::Recover(Site& at, const Margins& margins, std::size_t allocator) {
  const auto witnesses = std::make_shared<std::vector<WitnessState>>();
  for (AllocatorNode& node : at.allocators) {
    node.Call([](Allocator& core) { return core.recovery().ExportWitness(); },
              [this, witnesses](Result<WitnessState> witness) {
                if (witness) witnesses->push_back(ThroughBytes(timeline, *witness));
              },
              at.token);
  }
  RunFor(50ms);
  const idlease::Recover request{
      .margins = margins, .time = kStart + std::chrono::floor<Duration>(timeline.now()), .apply = true};
  return Ask(at, allocator, [request, witnesses = *witnesses](Allocator& core) {
    return core.recovery().Run(request, witnesses, "admin");
  });
}

void World::GatherStatus(std::function<void(Result<Status>)> done) {
  struct Gathering {
    void End() {
      if (done) std::exchange(done, nullptr)(MergeStatuses(std::exchange(replies, {})));
    }

    std::function<void(Result<Status>)> done;
    std::vector<StatusReply> replies;
    std::ptrdiff_t awaited;
  };
  const auto gathering = std::make_shared<Gathering>(
      Gathering{std::move(done), {}, std::ranges::count_if(allocators, &Process::alive)});
  for (const AllocatorNode& node : allocators)
    gathering->replies.push_back({node.name(), Failure{ErrorCode::kUnreachable, "it did not answer"}});
  timeline.After(gathering->awaited > 0 ? kStatusStragglerWait : 0ms, [gathering] { gathering->End(); });
  for (std::size_t i = 0; i < allocators.size(); ++i) {
    allocators[i].Call([](Allocator& core) { return core.Assess(); },
                       [gathering, i](Result<Status> status) {
                         if (!gathering->done) return;
                         gathering->replies[i].status = std::move(status);
                         if (--gathering->awaited == 0) gathering->End();
                       });
  }
}

Result<Status> World::GatherStatus() {
  const auto outcome = std::make_shared<std::optional<Result<Status>>>();
  GatherStatus([outcome](Result<Status> status) { *outcome = std::move(status); });
  timeline.RunUntil([&] { return outcome->has_value(); }, 1min);
  return std::move(**outcome);
}

bool World::AwaitServing() {
  const auto serves = [](AllocatorNode& node) { return !node.alive() || node.core().Ready(); };
  return RunUntil([&] { return std::ranges::all_of(allocators, serves); }, 10s);
}

}  // namespace idlease::sim
