#pragma once

#include <map>
#include <set>
#include <string>

#include "allocator/core/context.h"
#include "allocator/core/leasing/lease_rules.h"
#include "common/api/leases.h"

namespace idlease {

// Finds a worker ID for an agent. Its choices rest on copies that may be stale; the write decides.
class WorkerPool {
 public:
  explicit WorkerPool(Context& context) : context_(context) {}

  // Leases from `from` at the earliest, for `duration`. The sequence must be a Snowflake one.
  Task<Confirmed<WorkerLease>> Lease(std::string sequence, WallTime from, Duration duration,
                                     Requester requester);

  // Fails unless over half the pool is free.
  Task<> CheckPlenty(std::string sequence);
  // As much of a renewal's `duration` as the pool can spare.
  Task<Duration> FairDuration(std::string sequence, Duration duration);

 private:
  // Reads the pool's records. False if that was done only lately.
  Task<bool> Reread(const std::string& sequence);

  struct Search;

  // The worker ID that an earlier try of this request was given, if this allocator knows of one.
  std::optional<int> FindEarlierTry(const Search& search) const;
  // Empty if no worker ID looks free.
  std::optional<int> Choose(const Search& search, bool prefer_new);
  Task<Confirmed<WorkerLease>> TryLease(const Search& search, int worker);
  Task<int> Enlist(const std::string& sequence, int slot);
  Failure NoneFree(const Search& search) const;

  Context& context_;
  std::map<std::string, std::set<int>> trying_;  // Slots with an attempt under way, by sequence.
  std::map<std::string, BootTime> next_reread_;  // When a full pool may be read again.
  std::map<std::string, int> free_;              // As of the last Reread.
};

// The worker IDs of a Snowflake sequence that are not free at `now`, by the cache.
WorkerList DescribeWorkers(const RecordCache& cache, std::string_view name, WallTime now);
Failure HeldBack(std::string_view name, WallTime until);

}  // namespace idlease
