// The rules of leasing, as edits to one record. Each either refuses and changes nothing, or moves a bound
// and records the grant. Nothing is granted until the store confirms the edit.
#pragma once

#include "allocator/core/record.h"

namespace idlease {

// Who asks, and when by the allocator's clock.
struct Applicant {
  const AgentIdentity& agent;
  WallTime now;
  // Names the request among those of all agents and all epochs. An agent has at most one lease of those
  // that are sent for one request, and never makes that request again once it has it.
  std::optional<std::string> request;
  bool retry = false;
};

// `sequence` gives the epoch: a lease from before a recovery may be one that the recovery has recalled.
Applicant ApplicantFor(const AgentIdentity& agent, const Ask& ask, const Sequence& sequence, WallTime now);

// Leases the fewest whole blocks that hold `ids`, within the limit for one lease and the maximum. If the
// request has had a lease already, it returns that one.
Result<BlockGrant> LeaseBlocks(std::string_view name, Sequence& sequence, std::int64_t ids,
                               const Applicant& applicant);

// Returns `grant` with `from` raised to the old ceiling. Fails with kNoWorker unless that ceiling is at or
// below `free_by`, the earlier of the agent's time and the allocator's.
Result<WorkerGrant> LeaseWorker(Worker& worker, WorkerGrant grant, WallTime free_by,
                                const Applicant& applicant);

// These fail with kLeaseLost unless `hold` has the worker ID's token.
Result<WorkerGrant> RenewWorker(Worker& worker, const WorkerHold& hold, WallTime until);
Result<void> ReleaseWorker(Worker& worker, const WorkerHold& hold, WallTime unused_from);

// Whether the worker ID was leased for this very request, and is still that agent's.
bool IsLeasedFor(const Worker& worker, const Applicant& applicant);

// Shortens the `term` that a young agent asks for as the pool fills, so that agents which die young leave
// enough worker IDs for those that replace them.
bool MayBeShortened(Duration term, Duration reserve);
Duration ShortenTerm(Duration term, int free, int pool_size);

Failure LeaseLost(int worker);

}  // namespace idlease
