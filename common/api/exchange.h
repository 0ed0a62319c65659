// The one message that agents send to allocators, and its reply. docs/protocol.md describes them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/call.h"
#include "common/api/wire_name.h"
#include "common/base/limits.h"
#include "common/ids/terms.h"

namespace idlease {

struct AgentIdentity {
  std::string name;  // A label. Two agents may share it.
  std::string host;
  std::string instance;  // Random for each process.
  std::string version;
  int datacenter = 0;
  std::optional<std::string> replaces;  // The instance that had its sockets before, and so has ended.
};
BOOST_DESCRIBE_STRUCT(AgentIdentity, (), (name, host, instance, version, datacenter, replaces))

// How far a record had come. `bound` is a counter, a ceiling in Unix milliseconds, or the cluster's
// heartbeat.
struct Progress {
  std::int64_t epoch = 0;
  std::int64_t revision = 0;
  std::int64_t bound = 0;
};
BOOST_DESCRIBE_STRUCT(Progress, (), (epoch, revision, bound))

// What a receipt was given for: an interval of a counter, or of Unix milliseconds, with both ends included.
// It has a signature of its own, since 0.1.0 drops it.
struct SignedLease {
  std::string instance;
  WallTime granted_at;
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::string signature;
};
BOOST_DESCRIBE_STRUCT(SignedLease, (), (instance, granted_at, first, last, signature))

// Signed proof of a lease. An agent shows it again, so that a store that went back is noticed.
struct Receipt {
  std::string record;
  Progress progress;
  std::string signature;
  std::optional<SignedLease> lease;
};
BOOST_DESCRIBE_STRUCT(Receipt, (), (record, progress, signature, lease))

// Which cluster an allocator is of. A cluster that takes another's place keeps its `id`, at a later epoch.
struct ClusterIdentity {
  std::string id;
  std::optional<WallTime> founded_at;  // Unknown if 0.1.0 created it.
  Receipt receipt;                     // For the epoch.

  std::int64_t epoch() const { return receipt.progress.epoch; }
};
BOOST_DESCRIBE_STRUCT(ClusterIdentity, (), (id, founded_at, receipt))

// Tells one of an agent's messages from all others, and from those of its clones.
struct MessageId {
  std::int64_t serial = 0;
  std::int64_t nonce = 0;  // Fresh from the kernel.
};
BOOST_DESCRIBE_STRUCT(MessageId, (), (serial, nonce))

// What an agent may have issued since it was cloned: counter values, or the Unix milliseconds of a slot.
struct Exposure {
  std::string sequence;
  std::optional<int> slot;
  std::int64_t first = 0;
  std::int64_t last = 0;
};
BOOST_DESCRIBE_STRUCT(Exposure, (), (sequence, slot, first, last))

struct CloneReport {
  std::string instance;  // The one that the agent shared with its clone.
  std::vector<Exposure> exposures;
};
BOOST_DESCRIBE_STRUCT(CloneReport, (), (instance, exposures))

struct BlockLease {
  std::int64_t first = 0;
  std::int64_t last = 0;
};
BOOST_DESCRIBE_STRUCT(BlockLease, (), (first, last))

// The holder may stamp the ticks that start in [from, until).
struct WorkerLease {
  int worker = 0;
  std::string fencing_token;  // Random. A renewal or a release must show it.
  WallTime from;
  WallTime until;
};
BOOST_DESCRIBE_STRUCT(WorkerLease, (), (worker, fencing_token, from, until))
template <>
inline constexpr std::string_view kWireName<&WorkerLease::fencing_token> = "token";

struct WorkerHold {
  int worker = 0;
  std::string fencing_token;
};
BOOST_DESCRIBE_STRUCT(WorkerHold, (), (worker, fencing_token))
template <>
inline constexpr std::string_view kWireName<&WorkerHold::fencing_token> = "token";

// Stays the same until the agent has the lease that it asks for, so that a retry gets the lease that an
// earlier try was given, and takes no other.
struct RequestId {
  std::int64_t nonce = 0;  // Fresh from the kernel.
  bool retry = false;
};
BOOST_DESCRIBE_STRUCT(RequestId, (), (nonce, retry))

// What an agent wants for one sequence. With nothing but the name, it wants the terms.
struct Ask {
  std::string sequence;
  std::optional<std::int64_t> ids;   // Lease at least this many.
  std::optional<Duration> duration;  // Lease a worker ID for this long, or renew `held`.
  std::optional<WorkerHold> held;
  std::optional<WallTime> release_at;  // Release `held`: no tick from this time on was stamped.
  std::optional<Receipt> receipt;
  bool extra = false;  // The agent has a worker ID already, so grant one only while plenty are free.
  std::optional<RequestId> request;  // With `ids`, or with `duration` and no `held`.
};
BOOST_DESCRIBE_STRUCT(Ask, (), (sequence, ids, duration, held, release_at, receipt, extra, request))
template <>
inline constexpr std::string_view kWireName<&Ask::duration> = "term";

struct Answer {
  std::string sequence;
  std::optional<Terms> terms;
  std::int64_t leased_through = -1;  // The counter, at least, as of `terms`.
  std::optional<BlockLease> block;
  std::optional<WorkerLease> worker;
  std::optional<Receipt> receipt;
  std::optional<Failure> error;
  bool recall = false;  // The worker ID of the ask's receipt was leased twice, so stop using it.
};
BOOST_DESCRIBE_STRUCT(Answer, (), (sequence, terms, leased_through, block, worker, receipt, error, recall))

struct Holding {
  std::string sequence;
  TermsVersion version;
  std::int64_t held = 0;
  std::int64_t served = 0;  // By this instance.
  std::optional<Receipt> receipt;
};
BOOST_DESCRIBE_STRUCT(Holding, (), (sequence, version, held, served, receipt))

// How long an agent's leases of a sequence last at the recent rate, if it gets no more.
struct Runway {
  std::string sequence;
  Duration lasts{};
};
BOOST_DESCRIBE_STRUCT(Runway, (), (sequence, lasts))

// A sequence whose callers an agent has refused lately, or whose lease it keeps being refused.
struct Shortage {
  std::string sequence;
  std::string cause;
  std::optional<Duration> lasts;  // If no caller has been refused yet, and it is being drawn from.
  bool refused = false;
  bool over = false;  // It can serve them again.
};
BOOST_DESCRIBE_STRUCT(Shortage, (), (sequence, cause, lasts, refused, over))

// An agent's exchanges have all failed for this long.
struct CutOff {
  Duration length{};
  std::string cause;
};
BOOST_DESCRIBE_STRUCT(CutOff, (), (length, cause))

// How an agent's callers are faring, and will.
struct Outlook {
  std::optional<Runway> first_dry;
  std::vector<Shortage> shortages;     // The gravest first.
  std::optional<Duration> clock_lead;  // Of its ID clock, over two clocks that agree.
  std::optional<CutOff> cut_off;
};
BOOST_DESCRIBE_STRUCT(Outlook, (), (first_dry, shortages, clock_lead, cut_off))

struct Report {
  std::vector<Holding> holdings;
  std::optional<std::string> clock_alarm;
  std::optional<std::string> filter_alarm;   // Why it lacks a filter of taken codes.
  std::optional<std::string> cluster_alarm;  // Which of its allocators disagree.
  std::optional<Outlook> outlook;            // Release 0.1.0 gives none, nor does a probe.
};
BOOST_DESCRIBE_STRUCT(Report, (), (holdings, clock_alarm, filter_alarm, cluster_alarm, outlook))

struct ExchangeReply {
  WallTime time;
  std::optional<Failure> stopped;  // Why this allocator is not leasing.
  // One for each ask, in order, and then one for each holding whose terms have changed.
  std::vector<Answer> answers;
  std::optional<std::int64_t> changes;  // After a report: these answers cover the cluster's changes so far.
  std::optional<std::vector<std::string>> names;  // Every sequence, if an ask named none of them.
  std::optional<std::string> scope;               // The patterns that the agent's token is limited to.
  std::optional<ClusterIdentity> cluster;         // An allocator of 0.1.0 gives none, nor the fields below.
  std::optional<MessageId> last_heard;            // The highest from this instance, before the present one.
  bool cloned = false;                            // A clone of this instance has reported.
  bool clone_noted = false;                       // The exchange's CloneReport is stored.
  std::optional<Duration> opens_in;               // If it has stopped only to listen to the running agents.
};
BOOST_DESCRIBE_STRUCT(ExchangeReply, (),
                      (time, stopped, answers, changes, names, scope, cluster, last_heard, cloned,
                       clone_noted, opens_in))

struct Exchange {
  static constexpr std::string_view kPath = "/v1/exchange";
  static constexpr Role kRole = Role::kAgent;
  static constexpr std::size_t kMaxBytes = kMaxExchangeBytes;
  using Reply = ExchangeReply;

  AgentIdentity agent;
  WallTime time;             // By the ID clock.
  std::int64_t changes = 0;  // How many of the cluster's changes the agent has applied.
  std::vector<Ask> asks;
  std::optional<Report> report;
  bool leaving = false;
  std::optional<int> format;               // The newest that the agent reads. Empty for kFirstFormat.
  std::optional<ClusterIdentity> cluster;  // The one that the agent serves, once it has chosen.
  std::optional<MessageId> id;
  std::optional<CloneReport> clone;
  bool probe = false;  // It only shows its receipts and asks which cluster this is.
};
BOOST_DESCRIBE_STRUCT(Exchange, (),
                      (agent, time, changes, asks, report, leaving, format, cluster, id, clone, probe))

}  // namespace idlease
