// The call behind `idlease status`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/fleet.h"
#include "common/api/problem.h"

namespace idlease {

struct StoreInfo {
  std::string kind;
  StoreState state = StoreState::kConnecting;
};
BOOST_DESCRIBE_STRUCT(StoreInfo, (), (kind, state))

struct AgentCounts {
  int live = 0;
  int stale = 0;
};
BOOST_DESCRIBE_STRUCT(AgentCounts, (), (live, stale))

struct SequenceCounts {
  int active = 0;
  int paused = 0;
  int retired = 0;
};
BOOST_DESCRIBE_STRUCT(SequenceCounts, (), (active, paused, retired))

struct FirstDry : Runway {
  std::string agent;
};
BOOST_DESCRIBE_STRUCT(FirstDry, (Runway), (agent))

struct Status {
  bool healthy = false;
  StoreInfo store;
  std::vector<AllocatorInfo> allocators;
  AgentCounts agents;
  SequenceCounts sequences;
  std::vector<Problem> problems;
  std::optional<std::string> cluster;
  std::optional<std::string> copy_of;  // The cluster whose backup it was restored from, as a copy.
  std::optional<FirstDry> first_dry;   // Among the agents that cannot lease.
};
BOOST_DESCRIBE_STRUCT(Status, (),
                      (healthy, store, allocators, agents, sequences, problems, cluster, copy_of, first_dry))

struct GetStatus : Call<Role::kViewer, Status> {
  static constexpr std::string_view kPath = "/v1/status";
};
BOOST_DESCRIBE_STRUCT(GetStatus, (), ())

}  // namespace idlease
