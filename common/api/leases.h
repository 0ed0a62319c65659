// The calls behind `idlease lease list`, `worker list`, `whois` and `decode`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/sequences.h"

namespace idlease {

// A block has `first` and `last`; a worker ID has the four fields after them.
struct LeaseInfo {
  std::string sequence;
  std::string agent;
  std::string host;
  std::string instance;
  WallTime granted_at;
  std::optional<std::int64_t> first;
  std::optional<std::int64_t> last;
  std::optional<int> datacenter;
  std::optional<int> worker;
  std::optional<WallTime> from;
  std::optional<WallTime> until;
};
BOOST_DESCRIBE_STRUCT(LeaseInfo, (),
                      (sequence, agent, host, instance, granted_at, first, last, datacenter, worker, from,
                       until))

struct LeaseList {
  std::vector<LeaseInfo> leases;  // Newest first.
  bool truncated = false;
};
BOOST_DESCRIBE_STRUCT(LeaseList, (), (leases, truncated))

struct ListLeases : Call<Role::kViewer, LeaseList> {
  static constexpr std::string_view kPath = "/v1/leases";
  std::optional<std::string> sequence;
  std::optional<std::string> agent;  // A name or an instance.
  std::optional<WallTime> since;
  std::optional<std::int64_t> limit;
};
BOOST_DESCRIBE_STRUCT(ListLeases, (), (sequence, agent, since, limit))

BOOST_DEFINE_ENUM_CLASS(Verdict, kLeased, kNeverLeased, kSkipped, kPruned)

struct Provenance {
  std::string sequence;
  std::string id;
  std::int64_t value = 0;  // The number that was leased: the ID itself, or a code's counter value.
  Verdict verdict = Verdict::kNeverLeased;
  std::optional<LeaseInfo> lease;
  std::optional<SuspectInfo> suspect;  // If the ID may have been issued twice.
};
BOOST_DESCRIBE_STRUCT(Provenance, (), (sequence, id, value, verdict, lease, suspect))

struct Whois : Call<Role::kViewer, Provenance> {
  static constexpr std::string_view kPath = "/v1/whois";
  std::string sequence;
  std::string id;
};
BOOST_DESCRIBE_STRUCT(Whois, (), (sequence, id))

struct Decode : Call<Role::kViewer, Decoded> {
  static constexpr std::string_view kPath = "/v1/decode";
  std::string sequence;
  std::string id;
};
BOOST_DESCRIBE_STRUCT(Decode, (), (sequence, id))

struct WorkerInfo {
  int datacenter = 0;
  int worker = 0;
  std::optional<std::string> agent;
  std::optional<WallTime> free_at;  // Unknown if its record is missing.
};
BOOST_DESCRIBE_STRUCT(WorkerInfo, (), (datacenter, worker, agent, free_at))

struct WorkerList {
  std::vector<WorkerInfo> workers;     // Those that are not free.
  int free = 0;                        // In the datacenter that has fewest.
  std::optional<WallTime> held_until;  // If a recovery is holding all of them back.
};
BOOST_DESCRIBE_STRUCT(WorkerList, (), (workers, free, held_until))

struct ListWorkers : Call<Role::kViewer, WorkerList> {
  static constexpr std::string_view kPath = "/v1/workers";
  std::string sequence;
};
BOOST_DESCRIBE_STRUCT(ListWorkers, (), (sequence))

}  // namespace idlease
