#pragma once

#include <map>

#include "allocator/core/context.h"

namespace idlease {

// Deals with the agents of other clusters, which get this far if they were given the same tokens. None is
// served. If its cluster is older and this one is new, this one was probably created in its place by mistake,
// and must not issue the same IDs again.
class OtherClusters {
 public:
  explicit OtherClusters(Context& context) : context_(context) {}

  // Fails if the agent serves another cluster than `own`.
  Result<void> CheckAgent(const Exchange& exchange, const ClusterIdentity& own, const TokenInfo& token);

  // Fails if the sequence could repeat the IDs of an older cluster's sequence of the same name.
  Result<void> Check(const std::string& name, const Sequence& sequence) const;
  // Pauses each such sequence, so that every allocator and agent stops, and stays stopped after a restart.
  Task<> PauseNamesakes();

  // Names the agents that were refused lately.
  std::vector<Problem> Problems() const;

 private:
  bool IsOlder(const Exchange& exchange, const ClusterIdentity& own) const;
  bool AreNamesakesCurrent() const;
  Task<> Pause(std::string name, Namesake namesake);

  Context& context_;
  std::map<std::string, Namesake, std::less<>> namesakes_;
  std::string own_key_;  // The receipt key that this cluster had when it heard of them.
  std::string last_refused_;
  std::optional<BootTime> refused_at_;
};

}  // namespace idlease
