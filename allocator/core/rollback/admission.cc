#include "allocator/core/rollback/admission.h"

#include <algorithm>

namespace idlease {

Task<> Admission::Admit() {
  const StoreConnection connection = co_await context_.store.CurrentConnection();
  const BootTime began = context_.Clocks().boot;
  const bool knew_tokens = context_.KnownCluster() != nullptr;
  const RecordPtr found = co_await ReadCluster();
  // Without the tokens it could hear no agent, so the time until now does not count as listening.
  if (!knew_tokens) context_.listening_until = context_.Clocks().boot + kAgentWait;
  co_await context_.witness.Sync();
  context_.gate.Close(StoreState::kChecking, "");
  if (!found->As<Cluster>().HasMember(context_.Id()) && !IsAlone(*found)) co_await Join();

  const RecordPtr proof = co_await ProveFresh(context_.store);
  const RecordPtr cluster = co_await ReadCluster();
  co_await context_.loader.ReadEverything();
  context_.change_feed.StartFrom(cluster->As<Cluster>());
  co_await AwaitVouching(connection, proof, began);
  co_await context_.checked_store.Settle();  // The receipts that came meanwhile are being compared.
  co_await audit_.CheckForLostRecords();

  co_await context_.checked_store.Update(kClusterKey, [&](Record& record) -> Result<void> {
    TRY(CheckUnchanged(connection, *proof, record));
    if (IsAlone(*proof) && !IsAlone(record))
      return Fail(ErrorCode::kUnavailable, "another allocator has just joined");
    return Advance(record.As<Cluster>());
  });
  co_await CheckUnchanged(connection, *proof, *context_.KnownCluster());
  context_.witness.ForgetOrigin();
  context_.gate.Open(connection);
}

Task<> Admission::WriteHeartbeat() {
  co_await context_.checked_store.Update(kClusterKey, [&](Record& record) -> Result<void> {
    // One that was retired while it was paused must join again, like any newcomer.
    if (context_.gate.IsOpen() && !record.As<Cluster>().HasMember(context_.Id()))
      context_.gate.Close(StoreState::kChecking, "");
    TRY(context_.gate.Check());
    return Advance(record.As<Cluster>());
  });
}

// A newcomer enrols first and is vouched for after. So the allocator that vouches has witnessed it, and can
// never again take itself to be alone.
Task<> Admission::Join() {
  context_.witness.NoteHeartbeat(std::nullopt);
  co_await context_.witness.Sync();
  co_await context_.checked_store.Update(kClusterKey, [&](Record& record) {
    record.As<Cluster>().Enrol(context_.Self());
    return Result<void>();
  });
}

bool Admission::IsAlone(const Record& cluster) const {
  return std::ranges::all_of(cluster.As<Cluster>().members,
                             [&](const Member& member) { return member.id == context_.Id(); });
}

// Fails, with the gate closed for that reason, if the record is absent or frozen.
Task<RecordPtr> Admission::ReadCluster() {
  RecordPtr cluster = co_await context_.checked_store.Read(kClusterKey);
  if (!cluster) {
    context_.gate.Close(StoreState::kMissing,
                        "the store holds no cluster. If it is new, run `idlease-allocator init`; if it was "
                        "wiped, see \"A wiped store\" in docs/runbooks.md");
  }
  if (!cluster || cluster->freeze) co_await context_.gate.Check();
  co_return cluster;
}

// This allocator's witness has no objection, but another's may.
Task<> Admission::AwaitVouching(StoreConnection connection, RecordPtr proof, BootTime began) {
  const Cluster& proven = proof->As<Cluster>();
  const WitnessHeader& own = context_.witness.state().header;
  const bool served_lately = (proven.heartbeat == 0 && !own.copied_from) ||
                             (own.heartbeat && proven.heartbeat - *own.heartbeat <= kMaxHeartbeatsMissed);
  if (served_lately && IsAlone(*proof)) co_return co_await ListenForAgents(connection, proof);

  for (RecordPtr cluster = proof;;) {
    co_await CheckUnchanged(connection, *proof, *cluster);
    const auto left = began + kWitnessWait - context_.Clocks().boot;
    if (cluster->As<Cluster>().heartbeat > proven.heartbeat || (served_lately && left <= 0s)) co_return;
    if (left > 0s && (served_lately || context_.config.shared_store)) {
      context_.gate.Close(StoreState::kWaiting,
                          fmt::format("the allocator is waiting up to {} for the others to check the store",
                                      FormatDuration(kWitnessWait)));
    } else {
      CloseUnvouched();
    }
    const auto pause = left > 0s && left < kRecheckInterval ? left : kRecheckInterval;
    co_await Timer(context_.scheduler, pause).Wait();
    cluster = co_await ReadCluster();
  }
}

void Admission::CloseUnvouched() {
  const std::optional<CopyOrigin>& origin = context_.witness.state().header.copied_from;
  if (!origin) {
    return context_.gate.Close(
        StoreState::kUnvouched,
        "this allocator has not served lately, so it cannot tell whether the store went back. "
        "Start an allocator that has; if none is left, run `idlease recover`");
  }
  context_.gate.Close(
      StoreState::kCopied,
      fmt::format("this allocator's state directory is a copy, so it may not know of the latest leases. {}",
                  origin->put_back
                      ? "It was put back over a newer one. Run `idlease recover`"
                      : "Run `idlease recover`. If this is an older copy, do not add --moved, which is only "
                        "for a directory whose original has never run since it was copied"));
}

// With no peer, the store and the witness may have gone back together. Only running agents can tell.
Task<> Admission::ListenForAgents(StoreConnection connection, RecordPtr proof) {
  const Cluster& cluster = proof->As<Cluster>();
  const bool is_newborn = cluster.heartbeat == 0 && cluster.new_secrets && cluster.founded_at &&
                          std::chrono::abs(context_.Clocks().wall - *cluster.founded_at) < kNewbornCluster;
  if (is_newborn || !context_.config.listens_for_agents) context_.listening_until = {};
  const auto left = context_.listening_until - context_.Clocks().boot;
  if (left <= 0s) co_return;
  co_await CheckUnchanged(connection, *proof, *context_.KnownCluster());
  context_.gate.Close(
      StoreState::kWaiting,
      fmt::format("the allocator has just started, and listens for {} to the agents that are running",
                  FormatDuration(kAgentWait)));
  co_await Timer(context_.scheduler, left).Wait();
}

Result<void> Admission::CheckUnchanged(StoreConnection connection, const Record& proof,
                                       const Record& now) const {
  const StoreState state = context_.gate.state();
  if (!context_.gate.IsOpening() && state != StoreState::kUnvouched && state != StoreState::kCopied)
    TRY(context_.gate.Check());
  if (TRY(context_.store.CurrentConnection()) == connection && now.epoch == proof.epoch) return {};
  return Fail(ErrorCode::kUnavailable, "the store changed while the allocator was checking it");
}

Result<void> Admission::Advance(Cluster& cluster) {
  // Syncing first means that a crash at any instant leaves this allocator at most one heartbeat behind.
  context_.witness.NoteHeartbeat(cluster.heartbeat);
  TRY(context_.witness.Sync());
  ++cluster.heartbeat;
  cluster.Enrol(context_.Self());
  return {};
}

}  // namespace idlease
