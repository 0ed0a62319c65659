// The rule that prevents duplicates: a lease lies wholly beyond its record's bound, and moves the bound past
// itself. The bound is a sequence's counter or a worker ID's ceiling.
//
// Each lease below is an edit to one record in memory. A refusal changes nothing. An agent gets the lease
// only after CheckedStore has committed that edit.
#pragma once

#include "allocator/core/store/record.h"

namespace idlease {

// Who asks, and when by the allocator's clock.
struct Requester {
  const AgentIdentity& agent;
  WallTime now;
  // Names the request among those of all agents and all epochs. An agent takes only the first answer to a
  // request, and never makes that request again. So it is safe to answer a retry with the same lease.
  std::optional<std::string> request;
  bool retry = false;
};

// `sequence` gives the epoch: a lease from before a recovery may be one that the recovery has recalled.
Requester RequesterOf(const AgentIdentity& agent, const Ask& ask, const Sequence& sequence, WallTime now);

// Leases the fewest whole blocks that hold `ids`, within the limit for one lease and the maximum. If the
// request has had a lease already, it returns that one.
Result<BlockLease> LeaseBlocks(std::string_view name, Sequence& sequence, std::int64_t ids,
                               const Requester& requester);

// Returns `lease` with `from` raised to the old ceiling. Fails with kNoWorker unless that ceiling is at or
// below `free_by`, the earlier of the agent's time and the allocator's.
Result<WorkerLease> LeaseWorker(Worker& worker, WorkerLease lease, WallTime free_by,
                                const Requester& requester);

// These fail with kLeaseLost unless `hold` has the worker ID's fencing token.
Result<WorkerLease> RenewWorker(Worker& worker, const WorkerHold& hold, WallTime until);
Result<void> ReleaseWorker(Worker& worker, const WorkerHold& hold, WallTime unused_from);

// Whether the worker ID was leased for this very request, and is still that agent's.
bool IsLeasedFor(const Worker& worker, const Requester& requester);

// Shortens the `duration` that a young agent asks for as the pool fills, so that agents which die young leave
// enough worker IDs for those that replace them.
bool MayBeShortened(Duration duration, Duration reserve);
Duration ShortenLease(Duration duration, int free, int pool_size);

Failure LeaseLost(int worker);

}  // namespace idlease
