#include "allocator/core/rollback/recovery.h"

#include "allocator/core/leasing/ledger_search.h"
#include "allocator/core/leasing/sequence_rules.h"
#include "allocator/core/rollback/hold_back.h"
#include "common/base/text.h"

namespace idlease {
namespace {

std::string Summarise(const Repair& repair, const Margins& margins) {
  std::string text =
      fmt::format("epoch {}, {} moved", repair.epoch, Count(repair.plan.counters.size(), "counter"));
  if (margins.margin) text += fmt::format(", margin {}", *margins.margin);
  if (!margins.floors.empty()) text += ", " + Count(margins.floors.size(), "floor");
  if (margins.hold_workers) text += ", worker IDs held back for " + FormatDuration(*margins.hold_workers);
  if (margins.moved) text += ", moved";
  return fmt::format("{}; {}", text, repair.plan.evidence.front());
}

Task<> ReadInto(StoreContents& contents, Store& store, std::set<Key> keys) {
  co_await ForEach(keys, [&](const Key& key) -> Task<> {
    if (contents.records.contains(key)) co_return;
    const Result<RecordPtr> record = co_await Attempt(ReadRecord(store, key));
    if (record.Is(ErrorCode::kDamaged)) {
      contents.damaged.insert(key);
      co_return;
    }
    const RecordPtr found = co_await record;
    if (found) contents.records[key] = found;
  });
}

}  // namespace

Task<WitnessState> Recovery::ExportWitness() {
  co_await audit_.Settle();
  co_await context_.checked_store.Settle();
  co_return context_.witness.state();
}

Task<RecoveryPlan> Recovery::Run(Recover request, std::vector<WitnessState> witnesses, std::string by) {
  // Ceilings may be set from this time, and can never be lowered, so it must not rest on one clock.
  const Now began = context_.Clocks();
  const WallTime own_time = began.wall;
  if (std::chrono::abs(own_time - request.time) > kOperatorClockTolerance) {
    co_yield Fail(ErrorCode::kClockSkew, "the allocator's clock is {} yours; check their time sync",
                  FormatOffset(own_time - request.time));
  }
  // The receipts of running agents are evidence too.
  if (const auto left = context_.listening_until - context_.Clocks().boot; left > 0s)
    co_await Timer(context_.scheduler, left).Wait();
  // The wall clock may have leapt since it was checked.
  const WallTime now =
      std::max(own_time, request.time) + std::chrono::ceil<Duration>(context_.Clocks().boot - began.boot);
  const Margins& margins = request.margins;
  witnesses.insert(witnesses.begin(), co_await ExportWitness());
  const StoreContents contents = co_await ReadStore(witnesses);
  Repair repair = co_await PlanRepair(contents, witnesses, margins, now);
  RecoveryPlan& plan = repair.plan;
  const Result<void> serving = context_.gate.Check();
  if (!plan.needed && serving.Is(ErrorCode::kUnavailable)) co_yield serving.error();
  if (!plan.needed && !serving) plan.evidence.push_back(serving.error().message);
  if (plan.evidence.empty()) co_return co_await ShortenHoldBacks(request, now, by);
  plan.needed = true;
  if (!request.apply) co_return plan;
  if (plan.obstacle) co_yield *plan.obstacle;
  co_await Apply(repair, by, Summarise(repair, margins));
  // So that the operator's next command works.
  std::ignore = co_await Attempt(context_.checked_store.Read(kClusterKey));
  plan.applied = true;
  co_return plan;
}

Task<StoreContents> Recovery::ReadStore(const std::vector<WitnessState>& witnesses) {
  StoreContents contents;
  contents.sequences = co_await ListSequenceKeys(context_.store);
  std::set<Key> keys = contents.sequences;
  for (const WitnessState& witness : witnesses) {
    for (const auto& [key, copy] : witness.records) keys.insert(key);
    for (const auto& [key, claim] : witness.header.claims) keys.insert(key);
    keys.merge(ListedWorkerKeys(witness.records));
  }
  co_await ReadInto(contents, context_.store, std::move(keys));
  co_await ReadInto(contents, context_.store, ListedWorkerKeys(contents.records));
  for (const WitnessState& witness : witnesses) co_await SearchLedgers(witness, contents);
  co_return contents;
}

// Looks for the last lease of each record that the witness has seen further on than the store has it.
Task<> Recovery::SearchLedgers(const WitnessState& witness, StoreContents& contents) {
  co_await ForEach(witness.records, [&](const auto& copy) -> Task<> {
    const Key& key = copy.first;
    const auto stored = contents.records.find(key);
    if (key == kClusterKey || stored == contents.records.end() ||
        !WentBack(*stored->second, copy.second->progress(), kEndOfTime))
      co_return;
    const std::vector<LedgerEntry> entries = UnpagedEntries(*copy.second);
    if (entries.empty()) co_return;
    const Result<std::optional<DoubleLease>> finding =
        co_await Attempt(FindLeasedTwice(context_.store, key, stored->second, entries.back(), true));
    if (finding.Is(ErrorCode::kDamaged))
      co_return;  // A damaged page must not stand in the way of a recovery.
    const std::optional<DoubleLease> found = co_await finding;
    if (found) contents.findings.emplace_back(key, *found);
  });
}

// With a sound store, all that is left to do is to end the wait that an earlier recovery began.
Task<RecoveryPlan> Recovery::ShortenHoldBacks(const Recover& request, WallTime now, const std::string& by) {
  const RecordMap sequences = co_await context_.loader.ReadSequences();
  RecoveryPlan plan;
  WallTime latest;
  for (const auto& [key, record] : sequences) {
    if (record->As<Sequence>().terms.settings.snowflake() == nullptr) continue;
    const WallTime held = context_.cache.HeldUntil(SequenceOf(key));
    const WallTime until = std::min(held, HoldBackEnd(request.margins, SequenceOf(key), now).value_or(held));
    latest = std::max(latest, until);
    if (until == held) continue;
    plan.holds.push_back({SequenceOf(key), until});
    plan.snowflake_resumes_at = std::max(plan.snowflake_resumes_at.value_or(until), until);
  }
  plan.needed = plan.only_holds = !plan.holds.empty();
  if (!plan.needed || !request.apply) co_return plan;

  const Author author{by, context_.Clocks().wall};
  const std::int64_t epoch = context_.KnownCluster()->epoch;
  const auto check_epoch = [&](const Record& record) -> Result<void> {
    if (record.epoch <= epoch) return {};
    return Fail(ErrorCode::kUnavailable, "a recovery took place meanwhile; see `idlease status`");
  };
  for (const HoldBack& hold : plan.holds) {
    co_await context_.checked_store.Update(
        KeyOf<Sequence>(hold.sequence), [&](Record& record) -> Result<void> {
          TRY(check_epoch(record));
          record.As<Sequence>().workers_from = hold.until;
          author.Log(record.As<Sequence>().events, "recover",
                     "worker IDs held back until " + FormatTime(hold.until));
          return {};
        });
    co_await context_.change_feed.Announce(hold.sequence);
  }
  co_await context_.checked_store.Update(kClusterKey, [&](Record& record) -> Result<void> {
    TRY(check_epoch(record));
    record.As<Cluster>().workers_from = latest;
    return {};
  });
  plan.applied = true;
  co_return plan;
}

Task<> Recovery::Apply(const Repair& repair, const std::string& by, std::string detail) {
  Store& store = context_.store;
  const StoreConnection connection = co_await store.CurrentConnection();
  const Author author{by, context_.Clocks().wall};
  const Record& cluster = repair.records.at(kClusterKey);
  const auto readable = [](const Result<RecordPtr>& present) { return present ? *present : nullptr; };
  const auto is_unplanned = [&](const std::optional<RestoreRun>& run) {
    return run && run != repair.restore;
  };
  // The plan holds only for the store that was surveyed, and only until another recovery ends or a restore
  // begins.
  const auto check_cluster = [&](const RecordPtr& present) -> Result<void> {
    const bool overtaken = present && (present->epoch >= repair.epoch || present->IsSealed() ||
                                       is_unplanned(present->As<Cluster>().restore));
    if (TRY(store.CurrentConnection()) == connection && !overtaken) return {};
    return Fail(ErrorCode::kUnavailable,
                "the store changed during the recovery; see `idlease status`, and run it again");
  };

  co_await Rewrite(store, kClusterKey, [&](const Result<RecordPtr>& present) -> Result<RecordPtr> {
    TRY(check_cluster(readable(present)));
    if (readable(present) && (*present)->freeze) return nullptr;
    Record frozen = readable(present) ? **present : *context_.KnownCluster();
    frozen.As<Cluster>().restore = repair.restore;
    frozen.freeze = {frozen.epoch, author.now, "a recovery has begun, and has not ended"};
    return Share(std::move(frozen));
  });

  co_await ForEach(repair.records, [&](const auto& planned) -> Task<> {
    const Key& key = planned.first;
    if (key == kClusterKey) co_return;
    const RecordPtr mended = co_await Rewrite(store, key, [&](const Result<RecordPtr>& present) {
      return Share(ApplyPlan(planned.second, readable(present), repair.epoch));
    });
    // The last write excuses the missing witnesses, so this one must hold the margins that stand in for them.
    context_.detector.Note(key, mended);
    if (!IsKeyOf<Sequence>(key)) co_return;
    const RecordPtr tag = context_.checked_store.NewRecord(NameTag());
    co_await WriteIfAbsent(store, KeyOf<NameTag>(SequenceOf(key)), tag);
  });
  for (const std::string& name : repair.plan.lost) co_await store.Remove(KeyOf<NameTag>(name));

  co_await Rewrite(store, kClusterKey, [&](const Result<RecordPtr>& present) -> Result<RecordPtr> {
    TRY(check_cluster(readable(present)));
    Record record = ApplyPlan(cluster, readable(present), repair.epoch);
    Cluster& body = record.As<Cluster>();
    body.members = cluster.As<Cluster>().members;  // The others' leases are now accounted for.
    body.Enrol(context_.Self());
    author.Log(body.events, "recover", detail);
    context_.witness.NoteHeartbeat(body.heartbeat);
    TRY(context_.witness.Sync());
    return Share(std::move(record));
  });
  context_.gate.Close(StoreState::kChecking, "");
}

}  // namespace idlease
