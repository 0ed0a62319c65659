#pragma once

#include "tests/simulation/scenario_context.h"

namespace idlease::sim {

// `status` must tell of callers that are refused, or will be, and of nothing that is not so.
class StatusCheck {
 public:
  // From now on, whenever the faults have stopped and yet callers go on being refused, `status` must say why.
  explicit StatusCheck(ScenarioContext& context);

  // For the end of a scenario. Ends the load, and waits for `status` to say nothing untrue. Then it makes one
  // more fault, which lasts, and which `status` must name in time.
  void Finish();

 private:
  using Test = std::function<bool(const Status&)>;

  void Watch();
  void ExpectExplained(std::size_t caller);
  // Says whether the cluster is sound enough for a new fault to stand out.
  bool ExpectNothingUntrue();
  bool IsTrue(const Problem& problem);
  bool AreWorkerIdsScarce() const;
  bool AllServe();
  void MakeLastingFault();
  void ExpectTold(std::string_view fault, const Test& tells);

  ScenarioContext& context_;
  World& world_;
  Timeline& timeline_;
  std::uint64_t lives_ = 0;       // The sum of every process's, which any death or start changes.
  std::vector<int> refused_for_;  // By caller: at how many looks in a row.
  std::vector<int> unexplained_;  // By caller: 1 if a status has failed to explain that.
  bool finished_ = false;
};

}  // namespace idlease::sim
