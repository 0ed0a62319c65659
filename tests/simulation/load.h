#pragma once

#include <deque>
#include <string>

#include "tests/simulation/world.h"

namespace idlease::sim {

// A caller for each sequence on each agent, which comes back whenever its agent does.
class Load {
 public:
  struct Caller {
    AgentNode& agent;
    std::string sequence;
    bool steady = false;  // One ID at a fixed pace. Otherwise any order, at any time.
    Micros pace;
    Micros served_at = -1us;
    Micros refused_at = -1us;
    Micros last_wait{};
    ErrorCode last_refusal = ErrorCode::kUnavailable;
  };

  Load(World& world, const std::vector<std::string>& sequences, bool steady);

  const std::deque<Caller>& callers() const { return callers_; }
  // Whether each caller of a live agent has had IDs since `time`, or has found its sequence used up.
  bool AllServedSince(Micros time) const;
  // No caller asks again.
  void Stop() { stopped_ = true; }

 private:
  void Schedule(Caller& caller, Micros delay);

  Timeline& timeline_;
  std::deque<Caller> callers_;
  bool stopped_ = false;
};

}  // namespace idlease::sim
