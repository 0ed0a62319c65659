#pragma once

#include <map>
#include <set>
#include <string>

#include "allocator/core/catalog.h"
#include "allocator/core/lease_rules.h"

namespace idlease {

// Finds a worker ID for an agent. Its choices rest on copies that may be stale; the write decides.
class WorkerPool {
 public:
  WorkerPool(Context& context, Catalog& catalog) : context_(context), catalog_(catalog) {}

  // Leases from `from` at the earliest, for `term`. The sequence must be a Snowflake one.
  Task<Confirmed<WorkerGrant>> Lease(std::string sequence, WallTime from, Duration term, Applicant applicant);

  // Fails unless over half the pool is free.
  Task<> CheckPlenty(std::string sequence);
  // As much of a renewal's `term` as the pool can spare.
  Task<Duration> FairTerm(std::string sequence, Duration term);

 private:
  // Reads the pool's records. False if that was done only lately.
  Task<bool> Survey(const std::string& sequence);

  struct Search;

  // The worker ID that an earlier try of this request was given, if this allocator knows of one.
  std::optional<int> FindEarlierTry(const Search& search) const;
  // Empty if no worker ID looks free.
  std::optional<int> Choose(const Search& search, bool prefer_new);
  Task<Confirmed<WorkerGrant>> TryLease(const Search& search, int worker);
  Task<int> Enlist(const std::string& sequence, int slot);
  Failure NoneFree(const Search& search) const;

  Context& context_;
  Catalog& catalog_;
  std::map<std::string, std::set<int>> trying_;  // Slots with an attempt under way, by sequence.
  std::map<std::string, BootTime> next_survey_;  // When a full pool may be read again.
  std::map<std::string, int> free_;              // As of the last survey.
};

// The worker IDs of a Snowflake sequence that are not free at `now`, by the witness's copies.
WorkerList DescribeWorkers(const Witness& witness, std::string_view name, WallTime now);
Failure HeldBack(std::string_view name, WallTime until);

}  // namespace idlease
