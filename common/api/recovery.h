// The calls behind `idlease recover`.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/api/sequences.h"

namespace idlease {

// A witness, as text that only allocators look into.
struct ArchiveText {
  std::string text;
};
BOOST_DESCRIBE_STRUCT(ArchiveText, (), (text))

struct GetWitness : Call<Role::kAdmin, ArchiveText> {
  static constexpr std::string_view kPath = "/v1/witness";
};
BOOST_DESCRIBE_STRUCT(GetWitness, (), ())

struct CounterFloor {
  std::string sequence;
  std::int64_t floor = 0;
};
BOOST_DESCRIBE_STRUCT(CounterFloor, (), (sequence, floor))

// The operator's word on what may have been leased unwitnessed.
struct Margins {
  std::optional<std::int64_t> margin;
  std::vector<CounterFloor> floors;
  std::optional<Duration> hold_workers;                // For every Snowflake sequence,
  std::map<std::string, Duration, std::less<>> holds;  // but for these.
  bool moved = false;  // The original of each copied state directory never served again.
};
BOOST_DESCRIBE_STRUCT(Margins, (), (margin, floors, hold_workers, holds, moved))

struct HoldBack {
  std::string sequence;
  WallTime until;  // No worker ID is leased before.
};
BOOST_DESCRIBE_STRUCT(HoldBack, (), (sequence, until))

struct CounterMove {
  std::string sequence;
  std::optional<std::int64_t> stored;  // The last leased value, by the store.
  std::int64_t recovered = 0;          // Leasing resumes above this.
  bool exhausts = false;               // The margin or the floor takes all that was left.
};
BOOST_DESCRIBE_STRUCT(CounterMove, (), (sequence, stored, recovered, exhausts))

struct RecoveryPlan {
  bool needed = false;
  bool applied = false;
  std::vector<std::string> evidence;
  std::vector<std::string> doubts;  // Why the witnesses may not have seen every lease.
  std::vector<CounterMove> counters;
  std::vector<std::string> lost;  // Sequences of which no copy is left.
  std::optional<WallTime> snowflake_resumes_at;
  std::optional<Failure> obstacle;  // Why the plan cannot be applied as it is.
  std::vector<HoldBack> holds;
  std::vector<SuspectInfo> suspects;
  bool only_holds = false;  // The store is sound, and all that changes is that `holds` end sooner.
};
BOOST_DESCRIBE_STRUCT(RecoveryPlan, (),
                      (needed, applied, evidence, doubts, counters, lost, snowflake_resumes_at, obstacle,
                       holds, suspects, only_holds))

struct Recover : Call<Role::kAdmin, RecoveryPlan, kMaxArchiveBytes> {
  static constexpr std::string_view kPath = "/v1/recover";
  std::vector<std::string> witnesses;  // Those of the other allocators.
  Margins margins;
  WallTime time;       // By the operator's clock.
  bool apply = false;  // Otherwise only plan.
};
BOOST_DESCRIBE_STRUCT(Recover, (), (witnesses, margins, time, apply))

}  // namespace idlease
