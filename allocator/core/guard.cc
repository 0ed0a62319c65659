#include "allocator/core/guard.h"

#include <algorithm>

namespace idlease {

Task<> Guard::Admit() {
  const Connection connection = co_await context_.store.CurrentConnection();
  const BootTime began = context_.Clocks().boot;
  co_await ReadCluster();
  co_await context_.witness.Sync();
  context_.gate.Close(StoreState::kChecking, "");

  // Only a write proves that what follows is not read from a replica that has fallen behind.
  const RecordPtr proof =
      co_await Rewrite(context_.store, kClusterKey, [](const Result<RecordPtr>& present) { return present; });
  const RecordPtr cluster = co_await ReadCluster();
  if (!proof) co_yield Fail(Code::kUnavailable, "the cluster's record came and went");
  co_await catalog_.ReadEverything(cluster);
  co_await AwaitVouching(connection, proof, began);

  co_await context_.records.Update(kClusterKey, [&](Record& record) -> Result<void> {
    TRY(CheckUnchanged(connection, *proof, record));
    return Advance(record.As<Cluster>());
  });
  co_await CheckUnchanged(connection, *proof, *context_.witness.Find(kClusterKey));
  context_.gate.Open(connection);
}

Task<> Guard::Beat() {
  co_await context_.records.Update(kClusterKey, [&](Record& record) -> Result<void> {
    TRY(context_.gate.Check());
    return Advance(record.As<Cluster>());
  });
}

// Fails, with the gate closed for that reason, if the record is absent or frozen.
Task<RecordPtr> Guard::ReadCluster() {
  RecordPtr cluster = co_await context_.records.Read(kClusterKey);
  if (!cluster) {
    context_.gate.Close(StoreState::kMissing,
                        "the store holds no cluster. If it is new, run `idlease-allocator init`; if it was "
                        "wiped, see \"A wiped store\" in docs/runbooks.md");
  }
  if (!cluster || cluster->freeze) co_await context_.gate.Check();
  co_return cluster;
}

// This allocator's witness has no objection, but another's may.
Task<> Guard::AwaitVouching(Connection connection, RecordPtr proof, BootTime began) {
  const Cluster& proven = proof->As<Cluster>();
  const std::optional<std::int64_t> last_beat = context_.witness.testimony().header.beat;
  const bool served_lately = last_beat ? proven.beat - *last_beat <= kMaxBeatsMissed : proven.beat == 0;
  const bool alone =
      std::ranges::all_of(proven.members, [&](const Member& m) { return m.id == context_.Id(); });
  if (served_lately && alone) co_return;

  for (RecordPtr cluster = proof;;) {
    co_await CheckUnchanged(connection, *proof, *cluster);
    const auto left = began + kWitnessWait - context_.Clocks().boot;
    if (cluster->As<Cluster>().beat > proven.beat || (served_lately && left <= 0s)) co_return;
    if (served_lately) {
      context_.gate.Close(StoreState::kWaiting,
                          fmt::format("the allocator is waiting up to {} for the others to check the store",
                                      FormatDuration(kWitnessWait)));
    } else {
      context_.gate.Close(
          left > 0s ? StoreState::kWaiting : StoreState::kUnvouched,
          "this allocator has not served lately, so it cannot tell whether the store went back. "
          "Start an allocator that has; if none is left, run `idlease recover`");
    }
    const auto pause = left > 0s && left < kRecheckInterval ? left : kRecheckInterval;
    co_await context_.Timer(pause).Wait();
    cluster = co_await ReadCluster();
  }
}

Result<void> Guard::CheckUnchanged(Connection connection, const Record& proof, const Record& now) const {
  if (!context_.gate.IsOpening() && context_.gate.state() != StoreState::kUnvouched)
    TRY(context_.gate.Check());
  if (TRY(context_.store.CurrentConnection()) == connection && now.epoch == proof.epoch) return {};
  return Fail(Code::kUnavailable, "the store changed while the allocator was checking it");
}

Result<void> Guard::Advance(Cluster& cluster) {
  // Syncing first means that a crash at any instant leaves this allocator at most one beat behind.
  context_.witness.NoteBeat(cluster.beat);
  TRY(context_.witness.Sync());
  ++cluster.beat;
  std::erase_if(cluster.members, [&](const Member& member) { return member.id == context_.Id(); });
  Remember(cluster.members, {context_.Id(), context_.config.address}, kMaxMembers);
  return {};
}

}  // namespace idlease
