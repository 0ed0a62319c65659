// Every bound and period, with its reason. docs/limits.md lists those that users can meet.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/base/time.h"

namespace idlease {

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;

// IDs and sequences

// Some JavaScript clients round integers a little below 2^53.
inline constexpr std::int64_t kJsSafeMax = 9'000'000'000'000'000;
inline constexpr std::int64_t kDefaultBlockSize = 1'000'000;
// A small sequence gets smaller blocks by default, so that restarts cannot waste it.
inline constexpr std::int64_t kLeastBlocksPerSequence = 50'000;
// The command asks before it sets a block size that leaves fewer blocks than this, unless the size is small.
inline constexpr std::int64_t kFewestBlocksUnasked = 1'000;
inline constexpr std::int64_t kAlwaysSafeBlockSize = 10'000;
inline constexpr double kShrinkFromRatio = 0.95;  // From here on that holds for what remains.
// An agent's reserve is at most this fraction of what remains.
inline constexpr std::int64_t kReserveShareDivisor = 1'000;
inline constexpr Duration kDefaultReserve = 30min;
inline constexpr Duration kMinReserve = 2s;    // Leaves time to renew a worker ID.
inline constexpr Duration kMaxReserve = 168h;  // A crash locks a worker ID for the longest lease.
inline constexpr Duration kMaxTick = 1s;       // A caller may wait one tick.
inline constexpr std::size_t kMaxNameBytes = 64;
inline constexpr std::size_t kMaxLabelBytes = 128;        // Agent and host names stand in each ledger entry.
inline constexpr std::size_t kMaxSequences = 20'000;      // ZooKeeper lists them in one reply.
inline constexpr int kMaxSlotBits = 16;                   // Datacenter plus worker bits; the pool is scanned.
inline constexpr std::size_t kMaxListedWorkers = 16'384;  // They are listed in one record.
inline constexpr std::size_t kMaxExcludedRanges = 64;

// Codes

inline constexpr std::size_t kMaxBlocklistBytes = 64 * kKiB;   // It stands in the sequence's record, twice.
inline constexpr std::int64_t kMaxTakenCodes = 2'000'000'000;  // Each agent holds two bytes for each.

// Clocks and worker IDs

inline constexpr Duration kClockTolerance = 2s;
// A slow message blurs the comparison of two clocks. One that cannot show them to be this close is ignored.
inline constexpr Duration kClockUncertainty = 2 * kClockTolerance;
// Short, so that an agent in a crash loop cannot drain the pool.
inline constexpr Duration kFirstWorkerLease = 10s;
// A lease of four times the uptime, renewed after an eighth of it, always leaves over twice the uptime in
// hand. So half a reserve of uptime earns a whole one.
inline constexpr int kLeasePerUptime = 4;
inline constexpr int kRenewalsPerLease = 8;
// No lease of a worker ID is longer than this many reserves. A renewal then comes while over one is left.
inline constexpr int kReservesPerLongestLease = 2;
// No worker ID is renewed for a time further ahead of the allocator's clock than this. It is more than a
// wrong time zone adds, so that one wrong clock seldom stops a renewal, and cannot lock a worker ID for long.
inline constexpr Duration kMaxRenewalLead = 48h;

// Enough for 32 million IDs a second in the default layout.
inline constexpr std::size_t kMaxWorkersPerAgent = 8;

// The agent's sockets

inline constexpr std::int64_t kMaxBatch = 100'000;
// For INCRBY and ID.RANGE, whose replies are short whatever the count. A larger count is a mistake.
inline constexpr std::int64_t kMaxRun = 1'000'000'000'000;
inline constexpr Duration kMaxBatchTime = 10s;  // Bounds a batch of a layout with few IDs a tick.
inline constexpr std::size_t kMaxFrameBytes = 16 * kKiB;
inline constexpr std::size_t kMaxFrameArguments = 32;
// One connection's share of a turn of the event loop.
inline constexpr std::size_t kTurnBytes = 64 * kKiB;
// Unread replies. Stock clients send a whole pipeline before they read, so some must be held.
inline constexpr std::size_t kMaxBacklogBytes = 4 * kMiB;
inline constexpr std::size_t kMaxTotalBacklogBytes = 32 * kMiB;
// Text IDs that are made but not sent, and commands queued by MULTI. Each caller may hold a frame's worth
// without counting toward the total.
inline constexpr std::size_t kMaxTotalHeldBytes = 256 * kMiB;
inline constexpr std::size_t kMaxTransactionBytes = 8 * kMiB;
// How many text IDs an order makes in a turn, so that a large one holds up no other caller for long.
inline constexpr std::int64_t kTextIdsPerTurn = 4'096;
// A caller at the backlog's limit that reads nothing for this long is deadlocked.
inline constexpr Duration kMaxStall = 30s;
// Longer than kExchangeTimeout, so that a caller outlasts one hung allocator.
inline constexpr Duration kCallerDeadline = 3s;
// After this many lookups of unknown names in a row, an agent answers from the last list of names.
inline constexpr int kLookupBurst = 8;
inline constexpr Duration kLookupPause = 250ms;

// A scrape runs on the serving thread. An agent's other sequences share one label.
inline constexpr std::size_t kMaxLabelledSequences = 200;

// Taking over from another agent

inline constexpr Duration kTakeoverTimeout = 30s;  // For the successor to get its leases.
inline constexpr Duration kHandOverStep = 5s;      // For either side to take one message.

// Listeners

inline constexpr std::size_t kMaxConnections = 16'384;
inline constexpr std::size_t kSpareDescriptors = 64;  // Kept from callers, for files and upstream links.
inline constexpr Duration kAcceptRetry = 50ms;

// Between agents and allocators

inline constexpr Duration kReportInterval = 2s;
inline constexpr Duration kExchangeTimeout = 2s;  // Then the agent tries again,
inline constexpr Duration kLateReplyLimit = 30s;  // but still takes the first reply if it comes within this.
inline constexpr Duration kMinBackoff = 50ms;
inline constexpr Duration kMaxBackoff = 1s;
inline constexpr Duration kExitTimeout = 3s;  // For releasing worker IDs, which otherwise just expire.
inline constexpr std::size_t kMaxAsks = 256;  // Few enough to be written within kExchangeTimeout.

// The HTTP API

inline constexpr std::size_t kMaxHeaderBytes = 8 * kKiB;
inline constexpr std::size_t kMaxRequestBytes = 256 * kKiB;  // A blocklist, even if all of it is escaped.
inline constexpr std::size_t kMaxExchangeBytes = 16 * kMiB;  // A report on kMaxSequences.
inline constexpr std::size_t kMaxArchiveBytes = 1024 * kMiB;
inline constexpr std::size_t kMaxJsonDepth = 16;
inline constexpr Duration kHttpTimeout = 10s;  // For a request to arrive, or a reply to leave.
inline constexpr Duration kArchiveTimeout = 10min;
inline constexpr std::size_t kMaxSmallFileBytes = kMiB;  // Config, token and password files.
inline constexpr std::size_t kMaxTokens = 1'000;         // They stand in the cluster's record.
inline constexpr std::size_t kMaxPatternsBytes = 512;
inline constexpr std::int64_t kMaxListedLeases = 100'000;
inline constexpr int kMaxScannedPages = 2'048;  // For one `lease list`.

// The store

inline constexpr std::size_t kMaxRecordBytes = 1'000'000;  // ZooKeeper drops a link at 1 MiB.
inline constexpr Duration kStoreTimeout = 2s;
inline constexpr int kMaxWriteAttempts = 64;
inline constexpr std::size_t kStoreConcurrency = 256;
inline constexpr std::size_t kMaxUnpagedEntries = 1'024;  // Keeps a record under kMaxRecordBytes.
inline constexpr std::size_t kMaxEvents = 32;             // For each sequence, and for the cluster.
inline constexpr std::size_t kMaxRecentChanges = 64;      // An allocator further behind rereads all.
// A lease is kept for a retry until this many others have followed it. One that has been retried is kept for
// longer, counted from its latest retry. They stand in the sequence's record.
inline constexpr std::int64_t kFirstTryLife = 32;
inline constexpr std::int64_t kRetryLife = 2'048;
inline constexpr std::size_t kRecordsPerSweep = 16;

// Backups

// One request's worth of records. Any one record fits, and the file as a whole has no limit.
inline constexpr std::size_t kBackupPartBytes = kMiB;
inline constexpr std::size_t kMaxRestoreRequestBytes = 4 * kBackupPartBytes;  // JSON escapes each quote.
// Records that are read at once. A part can pass its size by this many, each of up to kMaxRecordBytes.
inline constexpr std::size_t kBackupConcurrency = 16;
inline constexpr std::size_t kMaxRecordsPerPart = 4'096;  // Ends a request even if its records are absent.
inline constexpr std::size_t kMaxRunsPerRequest = 512;    // Of keys. Keeps it under kMaxRequestBytes.
// Before it seals, a final backup takes room for its trial's size and this share more. A seal lengthens each
// record, and leasing goes on during the trial.
inline constexpr std::size_t kFinalBackupSlackDivisor = 4;

// Noticing a store that went back

inline constexpr Duration kHeartbeatInterval = 2s;
inline constexpr Duration kWitnessWait = 5s;  // For other allocators to come back and object.
inline constexpr std::int64_t kMaxHeartbeatsMissed = 30;
inline constexpr Duration kRecheckInterval = 500ms;
inline constexpr std::size_t kMaxMembers = 64;
inline constexpr Duration kOperatorClockTolerance = 1min;  // Witnesses can take a while to upload.
// A final backup that is older may have been restored and used already.
inline constexpr Duration kFinalBackupLife = 1h;

// Noticing a copy

// An allocator that has just started listens this long. By then every agent that can reach it has reported.
inline constexpr Duration kAgentWait = kReportInterval + kMaxBackoff + 500ms;
// A cluster that was created this recently, with new tokens, can have no agents to listen for.
inline constexpr Duration kNewbornCluster = 10s;
// Only a cluster this young stops a sequence on the word of another cluster's agent, which it cannot check.
inline constexpr Duration kYoungCluster = 24h;
// How often an agent asks the allocators that it is not using which cluster they are of.
inline constexpr Duration kProbeInterval = 1min;
inline constexpr Duration kProbeRetry = 2s;  // After a probe that fails, or finds a disagreement.
// How long a silent allocator can delay an agent's first lease.
inline constexpr Duration kProbeGrace = 500ms;
inline constexpr Duration kUnseenTime = 1h;  // An agent that misses this much was saved and restored.
inline constexpr std::size_t kRememberedMessages = 4'096;  // More than an agent sends between two probes.
inline constexpr std::size_t kMaxTrackedInstances = 200'000;
inline constexpr std::size_t kMaxClones = 64;     // They stand in the cluster's record.
inline constexpr std::size_t kMaxSuspects = 64;   // For each sequence. They stand in its record.
inline constexpr Duration kSuspectWarning = 24h;  // How long `status` points to IDs that may be duplicates.
inline constexpr std::size_t kMaxAuditedLeases = 1'000'000;

// The history of use

inline constexpr Duration kShortestSamplePeriod = kHeartbeatInterval * 5;
inline constexpr Duration kLongestSamplePeriod = 128 * kShortestSamplePeriod;
inline constexpr Duration kSampleSpacing = 100ms;  // Many sequences make the periods longer.
inline constexpr Duration kHourlyHistory = 30h;    // Older samples are a day apart.
inline constexpr Duration kUsageHistory = 56 * 24h;
// Agents of one sequence, whose accounts stand in one record. With more of them its waste is not known.
inline constexpr std::size_t kMaxAccounts = 4'096;
inline constexpr std::size_t kMaxAccountsInMemory = 2'000'000;  // At about 150 bytes each.

// The fleet

inline constexpr std::size_t kMaxAgents = 20'000;   // For each allocator.
inline constexpr std::size_t kAgentsPerNote = 200;  // Keeps a note under kMaxRecordBytes.
inline constexpr Duration kPublishInterval = 10s;
inline constexpr Duration kStaleAfter = 10s;
inline constexpr Duration kGoneAfter = 1h;
inline constexpr Duration kForgetAfter = 24h;

// Status

// Several reports long, so that each refusal is seen, and callers that come seldom show as refused
// throughout.
inline constexpr Duration kRefusalMemory = 10s;
inline constexpr std::size_t kMaxRememberedRefusals = 16;  // Sequences. Each refusal searches them.
// These three bound what a note holds of one agent.
inline constexpr std::size_t kMaxShortages = 3;
inline constexpr std::size_t kMaxAlarmBytes = 256;
inline constexpr std::size_t kMaxCauseBytes = 512;
inline constexpr std::size_t kMaxPublishedProblems = 32;  // They stand in a note too.
inline constexpr Duration kLongestRunway = 365 * 24h;  // Leases that last longer count as never running dry.
// How long the command waits for the other allocators once one has answered. Agents give them as long.
inline constexpr Duration kStragglerWait = kExchangeTimeout;
// For a status, an allocator may first have to give up on its store.
inline constexpr Duration kStatusStragglerWait = kStragglerWait + kStoreTimeout;
// A command that has heard from no allocator for this long, as while it asks a question, checks them again.
inline constexpr Duration kReachabilityLife = 5s;

}  // namespace idlease
