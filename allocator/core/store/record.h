// What the store holds. stored_schema.cc says which members are stored, and under what names.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/api/events.h"
#include "common/api/fleet.h"
#include "common/api/problem.h"
#include "common/api/sequences.h"
#include "common/api/tokens.h"

namespace idlease {

// One lease: an interval of a counter, or of Unix milliseconds, with both ends included.
struct LedgerEntry {
  std::string agent;
  std::string host;
  std::string instance;
  WallTime granted_at;
  std::int64_t first = 0;
  std::int64_t last = 0;
};

// A record's leases, in rising order. Page k holds entries k * page_size onward, so two allocators that copy
// it at once write the same bytes.
struct Ledger {
  int page_size = 1;
  std::int64_t first_page = 0;  // Earlier pages were pruned.
  std::int64_t next_page = 0;
  std::vector<LedgerEntry> recent;  // Those not yet in a page.

  // Of all the entries that it has ever had.
  std::int64_t Length() const { return next_page * page_size + std::ssize(recent); }
};

// An allocator that may have served, and so may be the only witness of some lease.
struct Member {
  std::string id;
  std::string address;
};

// One run of `idlease restore`.
struct RestoreRun {
  std::string id;
  std::string source;  // The cluster that the backup is of.
  bool ended = false;

  bool operator==(const RestoreRun&) const = default;
};

struct Cluster {
  static constexpr std::string_view kDirectory = "cluster";

  std::string receipt_key;
  std::vector<Token> tokens;
  std::int64_t heartbeat = 0;
  std::vector<Member> members;              // In the order of their last heartbeats.
  std::int64_t changes = 0;                 // How often a sequence or the tokens changed.
  std::vector<std::string> recent_changes;  // The names, newest last. Empty for the tokens.
  WallTime workers_from;  // The latest Sequence::workers_from. It binds any sequence that has none.
  std::vector<Event> events;

  // An allocator of 0.1.0 erases the rest, so nothing may rest on their being there.
  std::optional<WallTime> founded_at;
  bool new_secrets = false;  // `init` made its tokens, so no agent had them before.
  std::optional<std::string> copy_of;
  std::vector<std::string> retired;  // Former members, whose leases the others have witnessed.
  std::vector<std::string> clones;   // Agent instances that more than one process has gone by.
  // The latest, until a recovery follows it. While it is here the record is frozen, so only a restore or a
  // recovery can erase it.
  std::optional<RestoreRun> restore;

  bool HasMember(std::string_view id) const;
  // Adds the member, or moves it to the end.
  void Enrol(Member member);
};

// A sequence's note that a worker ID has a record. If that record vanishes, or is made again with another
// incarnation, its ceiling was lost.
struct WorkerListing {
  int slot = 0;
  int incarnation = 0;
};

// Counter values, or the Unix milliseconds of a Snowflake sequence, that may have been issued twice.
struct Suspect {
  SuspectCause cause = SuspectCause::kRollback;
  WallTime found_at;
  std::int64_t epoch = 0;   // The cluster's, when it was found.
  std::optional<int> slot;  // Empty if every slot is meant.
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::optional<std::string> instance;  // If set, only the leases of this agent are meant.
};

// What an agent of an older cluster has shown of that cluster's sequence of the same name.
struct Namesake {
  std::string agent;
  bool snowflake = false;
  std::int64_t bound = 0;  // Its counter or a ceiling had come at least this far.
};

// A recent lease, kept in case its reply was lost and its agent asks again.
struct RetryableLease {
  std::string request;  // See Requester.
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::int64_t kept_until = 0;  // It is dropped once the ledger has had this many entries.
};

struct Sequence {
  static constexpr std::string_view kDirectory = "sequences";

  Terms terms;
  Settings created_with;
  WallTime created_at;
  bool block_size_chosen = false;    // By the user. Otherwise it follows what remains.
  std::int64_t leased_through = -1;  // The counter. It never falls.
  Ledger ledger;
  std::vector<WorkerListing> workers;  // In order of slot.
  std::vector<Event> events;
  // A recovery could not rule out a worker lease that ends as late as this. See HeldUntil.
  std::optional<WallTime> workers_from;
  std::vector<RetryableLease> offers;  // Without them, a retry only takes another lease.

  // These need format 2.
  std::vector<Suspect> suspects;
  std::optional<Namesake> namesake;  // Why it is paused.

  const WorkerListing* FindListing(int slot) const;
  // Does nothing if the slot is listed already.
  void AddListing(const WorkerListing& listing);
  // Widens a suspect of the same cause and epoch, if there is one.
  void AddSuspect(const Suspect& suspect);
};

// No worker ID of the sequence may be leased for a time before this.
inline WallTime HeldUntil(const Cluster& cluster, const Sequence& sequence) {
  return sequence.workers_from.value_or(cluster.workers_from);
}

struct Worker {
  static constexpr std::string_view kDirectory = "workers";

  int incarnation = 0;                       // Random.
  WallTime ceiling;                          // No ID of this worker ID has a tick that starts at or after it.
  std::optional<std::string> fencing_token;  // Of the present lease. Empty once that is released.
  std::optional<LedgerEntry> holder;         // The latest lease, which renewals and a release still change.
  Ledger ledger;
  std::optional<std::string> request;  // The one that the holder was granted for. See Requester.
};

// Says that a sequence exists, so that one whose record was deleted is not created afresh.
struct NameTag {
  static constexpr std::string_view kDirectory = "names";
};

struct Page {
  static constexpr std::string_view kDirectory = "ledger";

  std::vector<LedgerEntry> entries;
};

// What one allocator has heard from agents. It takes no part in uniqueness.
struct FleetNote {
  static constexpr std::string_view kDirectory = "fleet";

  AllocatorInfo allocator;
  std::vector<AgentInfo> agents;
  std::vector<Problem> problems;
};

// How far a counter had come, in IDs.
struct UsageSample {
  WallTime at;
  TermsVersion version;
  std::int64_t leased = 0;  // Or skipped.
  std::int64_t remaining = 0;
  std::int64_t held = 0;              // By live agents.
  std::int64_t served = 0;            // Since the history began.
  std::optional<std::int64_t> floor;  // Empty if 0.1.0 wrote the history.
};

// What one agent last said of one sequence.
struct Account {
  WallTime at;
  std::int64_t held = 0;
  std::int64_t served = 0;
};
using Accounts = std::map<std::string, Account, std::less<>>;  // By instance.

// A sequence's history of use. It takes no part in uniqueness.
struct Usage {
  static constexpr std::string_view kDirectory = "usage";

  std::vector<UsageSample> samples;  // Oldest first.
  std::optional<Accounts> accounts;  // What the last sample has counted. Empty if 0.1.0 wrote the history.
};

// Stops leasing until a recovery starts a later epoch.
struct Freeze {
  std::int64_t epoch = 0;
  WallTime at;
  std::string reason;
  bool final = false;  // No recovery undoes it.
};

struct Record {
  using Body = std::variant<Cluster, Sequence, Worker, NameTag, Page, FleetNote, Usage>;

  std::string cluster;
  std::int64_t epoch = 0;
  std::int64_t revision = 0;
  std::optional<Freeze> freeze;
  Body body;

  template <typename T>
  const T& As() const {
    return std::get<T>(body);
  }
  template <typename T>
  T& As() {
    return std::get<T>(body);
  }

  // Whether a final backup has frozen it for good.
  bool IsSealed() const { return freeze && freeze->final; }
  Progress progress() const;
  // Raises the counter or the ceiling to at least `bound`.
  void RaiseBound(std::int64_t bound);
  // Of a sequence or a worker ID.
  const Ledger& ledger() const;
  Ledger& ledger();
};

// A path in the store. Its first part is the kDirectory of the body.
using Key = std::string;
using RecordPtr = std::shared_ptr<const Record>;
using RecordMap = std::map<Key, RecordPtr, std::less<>>;

inline RecordPtr Share(Record record) { return std::make_shared<const Record>(std::move(record)); }

inline const Key kClusterKey(Cluster::kDirectory);

template <typename Body>
Key KeyOf(std::string_view name) {
  return fmt::format("{}/{}", Body::kDirectory, name);
}
Key WorkerKey(std::string_view sequence, int slot);
Key PageKey(const Key& owner, std::int64_t page);

template <typename Body>
bool IsKeyOf(std::string_view key) {
  return key.substr(0, key.find('/')) == Body::kDirectory;
}
// Whether it is a sequence's or a worker ID's. Those have a bound that must never fall, and a ledger.
inline bool HasBound(std::string_view key) { return IsKeyOf<Sequence>(key) || IsKeyOf<Worker>(key); }
// The sequence that the key of a sequence or a worker ID belongs to.
std::string SequenceOf(std::string_view key);
// The slot that the key of a worker ID ends in.
int SlotOf(std::string_view key);

// Appends to a list that keeps only its newest `limit` elements.
template <typename T>
void Remember(std::vector<T>& list, T element, std::size_t limit) {
  list.push_back(std::move(element));
  if (list.size() > limit) list.erase(list.begin());
}

}  // namespace idlease
