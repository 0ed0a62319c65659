#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/exchange.h"

namespace idlease {

// Keeps an agent to one cluster, since two may lease the same IDs. Before its first lease, all the allocators
// that answer must agree. From then on it serves that cluster alone, and names any allocator that differs. A
// probe is an exchange with an allocator that the agent is not using, to learn which cluster it is of.
class ClusterCheck {
 public:
  // `first` is the allocator that the agent will use first.
  ClusterCheck(std::vector<std::string> addresses, std::size_t first);

  // Empty until the agent has taken terms from an allocator that says.
  const std::optional<ClusterIdentity>& chosen() const { return chosen_; }
  // When the agent may ask for leases.
  BootTime LeaseAt() const;

  // Takes the outcome of any exchange. Fails if the agent must not act on the reply.
  Result<void> Note(std::size_t allocator, const Result<ExchangeReply>& reply, BootTime now);
  // The agent has acted on a reply of this cluster.
  void Choose(const ClusterIdentity& cluster, BootTime now);

  BootTime ProbeAt() const;
  // The allocator is not due again until its outcome is noted.
  std::optional<std::size_t> TakeDueProbe(BootTime now);

  std::optional<Failure> Alarm() const;

 private:
  struct Allocator {
    std::string address;
    std::optional<ClusterIdentity> cluster;  // As it last said.
    bool serving = false;
    bool tried = false;
    BootTime probe_at;
  };

  // Null if all agree. The other of the two is null if it stands for the chosen cluster.
  std::pair<const Allocator*, const Allocator*> FindDisagreement() const;
  void ProbeAllSoon(BootTime now);

  std::vector<Allocator> allocators_;
  std::optional<ClusterIdentity> chosen_;
  BootTime first_answer_at_ = kNever;
};

}  // namespace idlease
