#include "allocator/core/rollback/receipt_audit.h"

#include <algorithm>

#include "allocator/core/rollback/receipts.h"

namespace idlease {
namespace {

std::size_t HashOf(const SignedLease& lease) { return std::hash<std::string>()(lease.signature); }

}  // namespace

void ReceiptAudit::Examine(const Exchange& exchange) {
  if (exchange.cluster) CompareRevision(exchange.cluster->receipt);
  const bool frozen = context_.gate.state() == StoreState::kFrozen;
  for (const Receipt* receipt : ReceiptsIn(exchange)) {
    CompareRevision(*receipt);
    // A late message may show a worker ID that has since been released, and rightly leased again.
    if (IsKeyOf<Sequence>(receipt->record) ||
        (frozen && context_.witness.FindClaim(receipt->record).has_value()))
      CompareLease(*receipt);
  }
  // But an agent that asks for a new one, with the receipt of its last, has lost that without releasing it.
  for (const Ask& ask : exchange.asks) {
    if (ask.receipt && ask.duration && !ask.held && !ask.extra) CompareLease(*ask.receipt);
  }
}

// Most news is of another allocator's lease. Reading the record shows that, or freezes the store.
void ReceiptAudit::CompareRevision(const Receipt& receipt) {
  if (!context_.witness.IsNews(receipt.record, receipt.progress)) return;
  if (!IsGenuine(context_.KnownCluster()->As<Cluster>(), receipt)) return;
  context_.witness.NoteClaim(receipt.record, receipt.progress);
  tasks_.Start(ReadClaimed(receipt.record));
}

Task<> ReceiptAudit::ReadClaimed(Key key) {
  const Result<RecordPtr> record = co_await Attempt(context_.checked_store.Read(key));
  if (record.Is(ErrorCode::kMissing)) co_await CheckForLostRecords();
}

Task<> ReceiptAudit::Settle() {
  const BootTime deadline = context_.Clocks().boot + kStoreTimeout;
  while (!queue_.empty() && context_.Clocks().boot < deadline)
    co_await Timer(context_.scheduler, kMinBackoff).Wait();
}

Task<> ReceiptAudit::CheckForLostRecords() {
  const std::int64_t epoch = context_.KnownCluster()->epoch;
  std::vector<Key> unseen;
  for (const auto& [key, claim] : context_.witness.state().header.claims) {
    if (claim.epoch >= epoch && !context_.cache.Find(key) && context_.detector.alarms().contains(key))
      unseen.push_back(key);
  }
  for (const Key& key : unseen) {
    const Result<void> checked = co_await Attempt(FreezeIfNeverStored(key, epoch));
    if (!checked.Is(ErrorCode::kDamaged)) co_await checked;
  }
}

// A record that the store still lists or has a name tag for was only deleted, which harms no other.
Task<> ReceiptAudit::FreezeIfNeverStored(const Key& key, std::int64_t epoch) {
  if (context_.gate.state() == StoreState::kFrozen) co_return;
  const StoreConnection connection = co_await context_.store.CurrentConnection();
  co_await ProveFresh(context_.store);
  const std::optional<Stored> stored = co_await context_.store.Read(key);
  const Key trace_key =
      IsKeyOf<Worker>(key) ? KeyOf<Sequence>(SequenceOf(key)) : KeyOf<NameTag>(SequenceOf(key));
  const RecordPtr trace = co_await ReadRecord(context_.store, trace_key);
  const bool was_stored =
      trace && (!IsKeyOf<Worker>(key) || trace->As<Sequence>().FindListing(SlotOf(key)) != nullptr);
  const StoreConnection still = co_await context_.store.CurrentConnection();
  if (stored || was_stored || still != connection) co_return;
  const Freeze freeze{epoch, context_.Clocks().wall,
                      fmt::format("the store went back: an agent has a lease from {}, which it lacks", key)};
  co_await MarkFrozen(context_.store, kClusterKey, freeze);
  co_await context_.checked_store.Read(kClusterKey);
}

void ReceiptAudit::CompareLease(const Receipt& receipt) {
  if (!receipt.lease || IsInWitness(receipt.record, *receipt.lease)) return;
  if (queue_.size() >= kMaxSequences) return;  // The next report shows it again.
  // While the store is away it is queued all the same, since a recovery may come before the next report does.
  ForgetIfStale();
  if (examined_.contains(HashOf(*receipt.lease))) return;
  const Cluster& cluster = context_.KnownCluster()->As<Cluster>();
  if (!IsGenuine(cluster, receipt) || !IsGenuine(cluster, receipt.record, *receipt.lease)) return;
  examined_.insert(HashOf(*receipt.lease));
  queue_.push_back(receipt);
  if (queue_.size() == 1) tasks_.Start(SearchLedgers());
}

void ReceiptAudit::NoteBlocks(const ExchangeReply& reply, const Result<StoreConnection>& connection) {
  ForgetIfStale();
  if (!connection || *connection != connection_) return;
  for (const Answer& answer : reply.answers) {
    if (answer.block && answer.receipt && answer.receipt->lease)
      examined_.insert(HashOf(*answer.receipt->lease));
  }
}

void ReceiptAudit::ForgetIfStale() {
  const Result<StoreConnection> connection = context_.store.CurrentConnection();
  if ((connection && std::exchange(connection_, *connection) != *connection) ||
      examined_.size() >= kMaxAuditedLeases)
    examined_.clear();
}

bool ReceiptAudit::IsInWitness(const Key& key, const SignedLease& lease) const {
  const RecordPtr copy = IsKeyOf<Sequence>(key) ? context_.cache.Find(key) : nullptr;
  if (!copy) return false;
  const std::vector<LedgerEntry>& entries = copy->ledger().recent;
  const auto entry = std::ranges::lower_bound(entries, lease.first, {}, &LedgerEntry::first);
  return entry != entries.end() && entry->first == lease.first && entry->instance == lease.instance;
}

// One at a time, since leases share the store and matter more. None is dropped for a passing failure, since
// its agent may have a newer receipt by now, and never show this one again.
Task<> ReceiptAudit::SearchLedgers() {
  for (; !queue_.empty(); queue_.pop_front()) {
    const Result<void> searched = co_await Attempt(SearchLedger(queue_.front()));
    if (!searched.Is(ErrorCode::kUnavailable)) continue;
    queue_.push_back(queue_.front());
    co_await Timer(context_.scheduler, kMinBackoff).Wait();
  }
}

Task<> ReceiptAudit::SearchLedger(const Receipt& receipt) {
  const Key& key = receipt.record;
  const RecordPtr stored = co_await ReadRecord(context_.store, key);
  if (!stored) co_return;
  const bool ahead = WentBack(*stored, receipt.progress, kEndOfTime);
  if (ahead && context_.gate.state() != StoreState::kFrozen)
    co_yield Fail(ErrorCode::kUnavailable, "{} was read stale, or else the store is about to freeze", key);

  const SignedLease& lease = *receipt.lease;
  const LedgerEntry entry{
      .instance = lease.instance, .granted_at = lease.granted_at, .first = lease.first, .last = lease.last};
  const std::optional<DoubleLease> finding =
      co_await FindLeasedTwice(context_.store, key, stored, entry, ahead);
  if (finding)
    co_await FreezeWithSuspect(key, *finding, ahead ? std::optional(stored->revision) : std::nullopt);
}

// Names the suspect and freezes the store in one write, so that no recovery finds one without the other.
Task<> ReceiptAudit::FreezeWithSuspect(const Key& key, const DoubleLease& finding,
                                       std::optional<std::int64_t> at_revision) {
  Suspect suspect = finding.suspect;
  const Key sequence_key = KeyOf<Sequence>(SequenceOf(key));
  suspect.found_at = context_.Clocks().wall;
  suspect.epoch = context_.KnownCluster()->epoch;
  co_await Rewrite(context_.store, sequence_key, [&](const Result<RecordPtr>& present) -> Result<RecordPtr> {
    const RecordPtr stored = TRY(present);
    if (!stored) return nullptr;
    if (stored->epoch > suspect.epoch ||
        (key == sequence_key && at_revision.value_or(stored->revision) != stored->revision))
      return Fail(ErrorCode::kUnavailable, "{} has changed meanwhile", sequence_key);
    if (stored->IsSealed() || finding.IsKnownTo(stored->As<Sequence>())) return nullptr;
    Record record = *stored;
    Sequence& sequence = record.As<Sequence>();
    if (key == sequence_key) suspect.last = sequence.leased_through;
    sequence.AddSuspect(suspect);
    record.freeze = {suspect.epoch, suspect.found_at,
                     DescribeSuspect(SequenceOf(key), sequence, suspect).message};
    return Share(std::move(record));
  });
  co_await context_.checked_store.Read(sequence_key);
}

}  // namespace idlease
