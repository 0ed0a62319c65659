// The calls behind `idlease sequence` and `idlease capacity`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/call.h"
#include "common/ids/capacity.h"
#include "common/ids/setting_flags.h"
#include "common/ids/terms.h"

namespace idlease {

BOOST_DEFINE_ENUM_CLASS(SuspectCause, kRollback, kClone, kOtherCluster)

// IDs that may have been issued twice. A counter has `first` and `last`; a worker ID the four after them.
struct SuspectInfo {
  std::string sequence;
  SuspectCause cause = SuspectCause::kRollback;
  WallTime found_at;
  std::string message;
  std::optional<std::string> instance;  // If set, only the leases of this agent are meant.
  std::optional<std::int64_t> first;
  std::optional<std::int64_t> last;
  std::optional<int> datacenter;
  std::optional<int> worker;
  std::optional<WallTime> from;
  std::optional<WallTime> until;
};
BOOST_DESCRIBE_STRUCT(SuspectInfo, (),
                      (sequence, cause, found_at, message, instance, first, last, datacenter, worker, from,
                       until))

struct SequenceInfo {
  std::string name;
  Kind kind = Kind::kRange;
  SequenceState state = SequenceState::kActive;
  WallTime created_at;
  std::optional<std::int64_t> next;  // The first ID not yet leased.
  std::optional<std::int64_t> floor;
  Settings settings;
  std::vector<SuspectInfo> suspects;
};
BOOST_DESCRIBE_STRUCT(SequenceInfo, (), (name, kind, state, created_at, next, floor, settings, suspects))

struct Holder {
  std::string agent;
  std::string instance;
};
BOOST_DESCRIBE_STRUCT(Holder, (), (agent, instance))

struct SequenceChanged : SequenceInfo {
  std::int64_t change = 0;      // Agents that have applied this many of the cluster's changes obey it.
  std::vector<Holder> holders;  // Of its latest leases. An allocator may have died before it listed them.
};
BOOST_DESCRIBE_STRUCT(SequenceChanged, (SequenceInfo), (change, holders))

struct SequenceList {
  std::vector<SequenceInfo> sequences;
};
BOOST_DESCRIBE_STRUCT(SequenceList, (), (sequences))

struct CreateSequence : Call<Role::kAdmin, SequenceInfo> {
  static constexpr std::string_view kPath = "/v1/sequences/create";
  std::string name;
  SettingFlags settings;
};
BOOST_DESCRIBE_STRUCT(CreateSequence, (), (name, settings))

struct ChangeSequence : Call<Role::kAdmin, SequenceChanged> {
  static constexpr std::string_view kPath = "/v1/sequences/change";
  std::string name;
  SettingFlags settings;  // Any that may change.
  std::optional<std::int64_t> floor;
  std::optional<SequenceState> state;
};
BOOST_DESCRIBE_STRUCT(ChangeSequence, (), (name, settings, floor, state))

struct ShowSequence : Call<Role::kViewer, SequenceInfo> {
  static constexpr std::string_view kPath = "/v1/sequences/show";
  std::string name;
};
BOOST_DESCRIBE_STRUCT(ShowSequence, (), (name))

struct ListSequences : Call<Role::kViewer, SequenceList> {
  static constexpr std::string_view kPath = "/v1/sequences";
};
BOOST_DESCRIBE_STRUCT(ListSequences, (), ())

struct CapacityList {
  std::vector<Capacity> sequences;
};
BOOST_DESCRIBE_STRUCT(CapacityList, (), (sequences))

struct GetCapacity : Call<Role::kViewer, CapacityList> {
  static constexpr std::string_view kPath = "/v1/capacity";
  std::optional<std::string> sequence;
};
BOOST_DESCRIBE_STRUCT(GetCapacity, (), (sequence))

}  // namespace idlease
