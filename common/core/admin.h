// The operator's half of the allocator's API. Each request names its path, its role and its reply, and
// `idlease --json` prints the replies as they are.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/core/capacity.h"
#include "common/core/decoding.h"
#include "common/core/exchange.h"
#include "common/core/names.h"
#include "common/core/problem.h"
#include "common/core/setting_flags.h"
#include "common/core/text.h"

namespace idlease {

template <Role Needed, typename Response, std::size_t MaxBytes = kMaxRequestBytes>
struct Call {
  static constexpr Role kRole = Needed;
  static constexpr std::size_t kMaxBytes = MaxBytes;
  using Reply = Response;
};

struct ErrorReply {
  Failure error;
};
BOOST_DESCRIBE_STRUCT(ErrorReply, (), (error))

// Sequences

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

// Leases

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

// The fleet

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
  std::optional<Outlook> outlook;  // As of `last_seen`.
};
BOOST_DESCRIBE_STRUCT(AgentInfo, (AgentIdentity),
                      (state, last_seen, changes, held, served, clock_alarm, filter_alarm, cluster_alarm,
                       last_message, outlook))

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

struct StoreInfo {
  std::string kind;
  StoreState state = StoreState::kConnecting;
};
BOOST_DESCRIBE_STRUCT(StoreInfo, (), (kind, state))

struct AgentCounts {
  int live = 0;
  int stale = 0;
};
BOOST_DESCRIBE_STRUCT(AgentCounts, (), (live, stale))

struct SequenceCounts {
  int active = 0;
  int paused = 0;
  int retired = 0;
};
BOOST_DESCRIBE_STRUCT(SequenceCounts, (), (active, paused, retired))

struct FirstDry : Runway {
  std::string agent;
};
BOOST_DESCRIBE_STRUCT(FirstDry, (Runway), (agent))

struct Status {
  bool healthy = false;
  StoreInfo store;
  std::vector<AllocatorInfo> allocators;
  AgentCounts agents;
  SequenceCounts sequences;
  std::vector<Problem> problems;
  std::optional<std::string> cluster;
  std::optional<std::string> copy_of;  // The cluster whose backup it was restored from, as a copy.
  std::optional<FirstDry> first_dry;   // Among the agents that cannot lease.
};
BOOST_DESCRIBE_STRUCT(Status, (),
                      (healthy, store, allocators, agents, sequences, problems, cluster, copy_of, first_dry))

struct GetStatus : Call<Role::kViewer, Status> {
  static constexpr std::string_view kPath = "/v1/status";
};
BOOST_DESCRIBE_STRUCT(GetStatus, (), ())

struct Event {
  WallTime at;
  std::string by;  // The name of a token.
  std::optional<std::string> sequence;
  std::string action;
  std::string detail;
};
BOOST_DESCRIBE_STRUCT(Event, (), (at, by, sequence, action, detail))

struct EventList {
  std::vector<Event> events;  // Oldest first.
};
BOOST_DESCRIBE_STRUCT(EventList, (), (events))

struct ListEvents : Call<Role::kViewer, EventList> {
  static constexpr std::string_view kPath = "/v1/events";
  std::optional<std::string> sequence;
};
BOOST_DESCRIBE_STRUCT(ListEvents, (), (sequence))

// Tokens

struct TokenInfo {
  std::string name;
  Role role = Role::kViewer;
  std::optional<std::string> sequences;  // The patterns that it is limited to.

  bool operator==(const TokenInfo&) const = default;

  bool Covers(std::string_view sequence) const { return !sequences || MatchesAny(*sequences, sequence); }
};
BOOST_DESCRIBE_STRUCT(TokenInfo, (), (name, role, sequences))

struct Token : TokenInfo {
  std::string sha256;

  bool operator==(const Token&) const = default;
};
BOOST_DESCRIBE_STRUCT(Token, (TokenInfo), (sha256))

struct TokenList {
  std::vector<TokenInfo> tokens;
};
BOOST_DESCRIBE_STRUCT(TokenList, (), (tokens))

struct TokensChanged {
  std::int64_t change = 0;  // Allocators that have applied this many of the cluster's changes obey it.
};
BOOST_DESCRIBE_STRUCT(TokensChanged, (), (change))

// The caller makes the secret, so it never travels, and the request is safe to repeat.
struct CreateToken : Call<Role::kAdmin, TokensChanged> {
  static constexpr std::string_view kPath = "/v1/tokens/create";
  Token token;
};
BOOST_DESCRIBE_STRUCT(CreateToken, (), (token))

struct RevokeToken : Call<Role::kAdmin, TokensChanged> {
  static constexpr std::string_view kPath = "/v1/tokens/revoke";
  std::string name;
};
BOOST_DESCRIBE_STRUCT(RevokeToken, (), (name))

struct ListTokens : Call<Role::kAdmin, TokenList> {
  static constexpr std::string_view kPath = "/v1/tokens";
};
BOOST_DESCRIBE_STRUCT(ListTokens, (), ())

// Recovery. See backup.h for backups.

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
  std::vector<std::string> doubts;  // Why the witnesses may not have seen every grant.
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
