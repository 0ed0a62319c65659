#include "tests/simulation/fault_injector.h"

namespace idlease::sim {
namespace {

enum Kinds {
  kCrash,
  kStop,
  kPause,
  kPartition,
  kStoreCut,
  kStoreOutage,
  kPowerCut,
  kSmallStep,
  kOldAllocator,
  kWildStep,
  kKinds
};

}  // namespace

void FaultInjector::Start(Scope scope) {
  // Each run leaves some faults out, so that the rest get far enough to meet each other.
  const auto maybe = [&](int most) { return timeline_.Happens(450) ? timeline_.random.Between(1, most) : 0; };
  timeline_.faults = {maybe(150), maybe(300), maybe(200), maybe(15), maybe(600), maybe(50), maybe(8)};
  kinds_ = {kCrash};
  for (int kind = 0; kind < (scope == Scope::kAll ? kKinds : kWildStep); ++kind) {
    if (timeline_.Happens(500)) kinds_.push_back(kind);
  }
  Faults& faults = timeline_.faults;
  if (scope >= Scope::kLinksOnly) {
    faults.crash = 0;
    kinds_ = {kStoreCut, scope == Scope::kLinksOnly ? kPartition : kStoreCut};
  }
  if (scope == Scope::kStoreOnly) faults.message_loss = faults.message_late = 0;
  gap_ = timeline_.Between(500ms, 4s);
  calm_since_ = Micros::max();
  ScheduleNext(++spell_);
}

void FaultInjector::Stop() {
  timeline_.Trace("the faults stop");
  ++spell_;
  calm_since_ = timeline_.now();
  timeline_.faults = {};
  world_.store.SetUp(true);
  const auto heal = [](Process& process) {
    if (std::chrono::abs(process.skew()) > 1s) process.SetClock(0ms);
    process.Resume();
    process.Start();
  };
  for (AllocatorNode& allocator : world_.allocators) {
    heal(allocator);
    if (!allocator.core().Ready()) allocator.CutFromStore(0us);
  }
  for (AgentNode& agent : world_.agents) {
    heal(agent);
    agent.CutFromAllocators(0us);
  }
}

void FaultInjector::ScheduleNext(std::uint64_t spell) {
  timeline_.After(timeline_.Between(0us, gap_), [this, spell] {
    if (spell != spell_) return;
    InjectOne();
    ScheduleNext(spell);
  });
}

void FaultInjector::InjectOne() {
  Random& random = timeline_.random;
  AgentNode& agent = world_.agents[random.Index(world_.agents.size())];
  AllocatorNode& allocator = world_.allocators[random.Index(world_.allocators.size())];
  const Micros length = timeline_.Between(0s, timeline_.Happens(300) ? 12s : 3s);
  switch (kinds_[random.Index(kinds_.size())]) {
    case kCrash:
      return Bounce(AnyProcess());
    case kStop:
      agent.Stop();
      for (const Micros delay : {20ms, 3100ms}) timeline_.After(delay, [&agent] { agent.Start(); });
      return;
    case kPause:
      return AnyProcess().Pause(length);
    case kPartition:
      timeline_.Trace("{} is cut off for {} ms", agent.name(), length / 1ms);
      return agent.CutFromAllocators(length);
    case kStoreCut:
      timeline_.Trace("{} is cut from the store for {} ms", allocator.name(), length / 1ms);
      return allocator.CutFromStore(length);
    case kPowerCut:
      for (Process& process : world_.allocators) Bounce(process);
      for (Process& process : world_.agents) Bounce(process);
      [[fallthrough]];
    case kStoreOutage:
      world_.store.SetUp(false);
      return timeline_.After(length, [this] { world_.store.SetUp(true); });
    case kSmallStep:
      return AnyProcess().SetClock(Duration(random.Between(-900, 900)));
    case kOldAllocator:
      return EraseNewFields();
    default:
      // Allocators err by whole days and agents by less, so that two wrong clocks never agree.
      const int sign = timeline_.Happens(500) ? 1 : -1;
      if (timeline_.Happens(300)) return allocator.SetClock(sign * random.Between(1, 400) * 24h);
      return agent.SetClock(sign * random.Between(6, 40'000) * 1s);
  }
}

// As an allocator of 0.1.0 does to each record that it writes.
void FaultInjector::EraseNewFields() {
  timeline_.Trace("an old allocator rewrites the records");
  world_.waste.ExcuseOneLeaseEach();
  for (const auto& [key, node] : world_.store.TakeSnapshot()) {
    Record record = *node.record;
    if (auto* cluster = std::get_if<Cluster>(&record.body)) {
      *cluster = {cluster->receipt_key, cluster->tokens,         cluster->heartbeat,    cluster->members,
                  cluster->changes,     cluster->recent_changes, cluster->workers_from, cluster->events};
    } else if (auto* sequence = std::get_if<Sequence>(&record.body)) {
      sequence->workers_from.reset();
      sequence->offers.clear();
    } else {
      continue;
    }
    world_.store.Put(key, Share(std::move(record)));
  }
}

Process& FaultInjector::AnyProcess() {
  const std::size_t index = timeline_.random.Index(world_.allocators.size() + world_.agents.size());
  if (index < world_.allocators.size()) return world_.allocators[index];
  return world_.agents[index - world_.allocators.size()];
}

void FaultInjector::Bounce(Process& process) {
  process.Kill();
  timeline_.After(timeline_.Between(0s, timeline_.Happens(300) ? 6s : 50ms), [&process] { process.Start(); });
}

}  // namespace idlease::sim
