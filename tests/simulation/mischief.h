#pragma once

#include "tests/simulation/world.h"

namespace idlease::sim {

// The faults that a healthy cluster must ride out unaided.
class Mischief {
 public:
  explicit Mischief(World& world) : world_(world), timeline_(world.timeline) {}

  // Picks a new mix of faults, and keeps them coming until Stop.
  void Start();
  // Ends every fault, and starts whatever is down.
  void Stop();

 private:
  void Strike(std::uint64_t spell);
  void Misfortune();
  Process& AnyProcess();
  void Bounce(Process& process);

  World& world_;
  Timeline& timeline_;
  std::uint64_t spell_ = 0;
  Micros gap_{};
  std::vector<int> kinds_;
};

}  // namespace idlease::sim
