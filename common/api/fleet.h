// The calls behind `idlease agent list` and `idlease allocator`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/exchange.h"

namespace idlease {

BOOST_DEFINE_ENUM_CLASS(Presence, kLive, kStale, kGone)

struct AgentInfo : AgentIdentity {
  Presence state = Presence::kLive;
  WallTime last_seen;
  std::int64_t changes = 0;
  std::int64_t held = 0;
  std::int64_t served = 0;
  std::optional<std::string> clock_alarm;
  std::optional<std::string> filter_alarm;
  std::optional<std::string> cluster_alarm;
  std::optional<MessageId> last_message;
  std::optional<std::int64_t> report_serial;  // Of the message that brought the alarms and the outlook.
  std::optional<Outlook> outlook;
};
BOOST_DESCRIBE_STRUCT(AgentInfo, (AgentIdentity),
                      (state, last_seen, changes, held, served, clock_alarm, filter_alarm, cluster_alarm,
                       last_message, report_serial, outlook))

BOOST_DEFINE_ENUM_CLASS(StoreState, kConnecting, kChecking, kWaiting, kServing, kUnvouched, kFrozen, kSealed,
                        kMissing, kDamaged, kCopied)

struct AllocatorInfo {
  std::string id;  // Belongs to its state directory.
  std::string address;
  std::string version;
  Presence state = Presence::kLive;
  WallTime last_seen;
  std::int64_t changes = 0;
  // Only a Status has these two.
  std::optional<StoreState> store;  // If this allocator was itself asked.
  bool unknown = false;             // It was not, and the store cannot tell, so `state` means nothing.
};
BOOST_DESCRIBE_STRUCT(AllocatorInfo, (), (id, address, version, state, last_seen, changes, store, unknown))

struct AgentList {
  std::vector<AgentInfo> agents;
  std::vector<AllocatorInfo> allocators;  // Those whose word this list rests on.
};
BOOST_DESCRIBE_STRUCT(AgentList, (), (agents, allocators))

struct ListAgents : Call<Role::kViewer, AgentList> {
  static constexpr std::string_view kPath = "/v1/agents";
};
BOOST_DESCRIBE_STRUCT(ListAgents, (), ())

struct AllocatorList {
  std::vector<AllocatorInfo> allocators;  // Those whose witness a recovery would ask for.
};
BOOST_DESCRIBE_STRUCT(AllocatorList, (), (allocators))

struct ListAllocators : Call<Role::kViewer, AllocatorList> {
  static constexpr std::string_view kPath = "/v1/allocators";
};
BOOST_DESCRIBE_STRUCT(ListAllocators, (), ())

struct RetireAllocator : Call<Role::kAdmin, AllocatorList> {
  static constexpr std::string_view kPath = "/v1/allocators/retire";
  std::string id;
};
BOOST_DESCRIBE_STRUCT(RetireAllocator, (), (id))

}  // namespace idlease
