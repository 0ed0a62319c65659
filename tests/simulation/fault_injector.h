#pragma once

#include "tests/simulation/world.h"

namespace idlease::sim {

// The faults that a healthy cluster must ride out unaided.
class FaultInjector {
 public:
  explicit FaultInjector(World& world) : world_(world), timeline_(world.timeline) {}

  enum class Scope {
    kAll,
    kSteadyClocks,  // No clock is wildly wrong.
    kLinksOnly,     // Nothing dies or stands still, and every clock is right.
    kStoreOnly,     // Every agent reaches the allocators, too.
  };

  // Picks a new mix of faults, and keeps them coming until Stop.
  void Start(Scope scope = Scope::kAll);
  // Ends every fault, and starts whatever is down.
  void Stop();
  // Kills it, and starts it again after a while.
  void Bounce(Process& process);
  // When the faults last stopped. It is in the future while they go on.
  Micros calm_since() const { return calm_since_; }

 private:
  void ScheduleNext(std::uint64_t spell);
  void InjectOne();
  void EraseNewFields();
  Process& AnyProcess();

  World& world_;
  Timeline& timeline_;
  std::uint64_t spell_ = 0;
  Micros gap_{};
  Micros calm_since_{};
  std::vector<int> kinds_;
};

}  // namespace idlease::sim
