#include "allocator/core/admin/lease_queries.h"

#include <algorithm>

#include "allocator/core/leasing/ledger_search.h"
#include "allocator/core/leasing/worker_pool.h"
#include "allocator/core/rollback/suspects.h"
#include "common/base/text.h"
#include "common/ids/built_in.h"
#include "common/ids/decoding.h"

namespace idlease {
namespace {

constexpr std::int64_t kDefaultListedLeases = 100;
// A search that finds nothing gives up after about half a second.
constexpr int kFruitlessPages = 512;

}  // namespace

// A place in one record's ledger, which is read from its end.
struct LeaseQueries::Cursor {
  Cursor(Key owner, const Record& record, const Sequence& sequence)
      : key(std::move(owner)),
        entries(UnpagedEntries(record)),
        first_page(record.ledger().first_page),
        next_page(record.ledger().next_page) {
    if (!IsKeyOf<Worker>(key)) return;
    const int slot = SlotOf(key);
    const Layout& layout = sequence.terms.settings.snowflake()->layout;
    worker_id = {layout.DatacenterOf(slot), layout.WorkerOf(slot)};
  }

  LeaseInfo Describe(const LedgerEntry& entry) const {
    LeaseInfo lease{SequenceOf(key), entry.agent, entry.host, entry.instance, entry.granted_at};
    if (worker_id) {
      std::tie(lease.datacenter, lease.worker) = *worker_id;
      lease.from = FromUnixMillis(entry.first);
      lease.until = FromUnixMillis(entry.last) + 1ms;
    } else {
      lease.first = entry.first;
      lease.last = entry.last;
    }
    return lease;
  }

  // No entry still to come is newer than this.
  WallTime Newest() const { return entries.empty() ? passed : entries.back().granted_at; }
  bool AtEnd() const { return entries.empty() && next_page == first_page; }

  Key key;
  std::vector<LedgerEntry> entries;
  std::int64_t first_page;
  std::int64_t next_page;  // The pages before it are unread.
  WallTime passed = kEndOfTime;
  std::optional<std::pair<int, int>> worker_id;
};

Task<Provenance> LeaseQueries::Trace(Whois request) {
  if (FindBuiltIn(request.sequence) != nullptr)
    co_yield Fail(ErrorCode::kRefused, "IDs of {} need no lease, so none is on record; try `idlease decode`",
                  request.sequence);
  const RecordPtr record = co_await context_.loader.ReadSequence(request.sequence);
  const Sequence& sequence = record->As<Sequence>();
  const std::int64_t value = co_await LeasedValueOf(sequence.terms, request.id);
  Provenance provenance{request.sequence, request.id, value};
  Task<> trace = sequence.terms.settings.ByResource(
      [&](const CounterSettings& counter) { return TraceBlock(record, counter, provenance); },
      [&](const SnowflakeSettings& snowflake) {
        return TraceWorker(sequence, snowflake.layout, provenance);
      });
  co_await std::move(trace);
  co_return provenance;
}

Task<> LeaseQueries::TraceBlock(RecordPtr record, const CounterSettings& counter, Provenance& provenance) {
  const Sequence& sequence = record->As<Sequence>();
  const std::int64_t value = provenance.value;
  if (counter.FirstAbove(value - 1) != value || value > sequence.leased_through) co_return;
  provenance.verdict = Verdict::kSkipped;
  co_await Search(KeyOf<Sequence>(provenance.sequence), record, sequence, value, provenance);
}

Task<> LeaseQueries::TraceWorker(const Sequence& sequence, const Layout& layout, Provenance& provenance) {
  const Result<SnowflakeParts> parts = layout.Decode(provenance.value);
  if (!parts || sequence.FindListing(layout.Slot(parts->datacenter, parts->worker)) == nullptr) co_return;
  const Key key = WorkerKey(provenance.sequence, layout.Slot(parts->datacenter, parts->worker));
  const RecordPtr worker = co_await context_.checked_store.Require(key);
  co_await Search(key, worker, sequence, UnixMillis(parts->time), provenance);
}

Task<> LeaseQueries::Search(Key key, RecordPtr record, const Sequence& sequence, std::int64_t value,
                            Provenance& provenance) {
  const LedgerHit hit = co_await FindLastEntry(context_.store, key, record, value);
  if (hit.pruned) provenance.verdict = Verdict::kPruned;
  if (hit.entry && value <= hit.entry->last) {
    provenance.verdict = Verdict::kLeased;
    provenance.lease = Cursor(key, *record, sequence).Describe(*hit.entry);
  }
  const std::optional<int> slot = IsKeyOf<Worker>(key) ? std::optional(SlotOf(key)) : std::nullopt;
  if (const Suspect* suspect =
          FindSuspect(sequence, slot, value, provenance.lease ? provenance.lease->instance : ""))
    provenance.suspect = DescribeSuspect(provenance.sequence, sequence, *suspect);
}

Task<LeaseList> LeaseQueries::Leases(ListLeases request) {
  const std::int64_t limit = request.limit.value_or(kDefaultListedLeases);
  if (limit < 1 || limit > kMaxListedLeases) {
    co_yield Fail(ErrorCode::kInvalid, "--limit {} is not from 1 to {}", limit, kMaxListedLeases);
  }
  RecordMap records = co_await context_.loader.ReadSequences(request.sequence);
  records.merge(co_await context_.loader.ReadWorkers(records));
  std::vector<Cursor> cursors;
  for (const auto& [key, record] : records) {
    Cursor cursor(key, *record, records.at(KeyOf<Sequence>(SequenceOf(key)))->As<Sequence>());
    if (!cursor.AtEnd()) cursors.push_back(std::move(cursor));
  }

  // Merge the ledgers, newest first, reading a page only when its turn comes.
  LeaseList list;
  int pages_read = 0;
  std::ranges::make_heap(cursors, {}, &Cursor::Newest);
  while (!cursors.empty() && !list.truncated &&
         cursors.front().Newest() >= request.since.value_or(WallTime())) {
    std::ranges::pop_heap(cursors, {}, &Cursor::Newest);
    Cursor& cursor = cursors.back();
    if (cursor.entries.empty()) {
      cursor.entries = co_await ReadPage(context_.store, cursor.key, --cursor.next_page);
      list.truncated =
          ++pages_read >= std::min<std::int64_t>(kMaxScannedPages, kFruitlessPages + std::ssize(list.leases));
    } else {
      const LedgerEntry& entry = cursor.entries.back();
      if (!request.agent || request.agent == entry.agent || request.agent == entry.instance) {
        list.truncated = std::ssize(list.leases) == limit;
        if (!list.truncated) list.leases.push_back(cursor.Describe(entry));
      }
      cursor.passed = entry.granted_at;
      cursor.entries.pop_back();
    }
    if (cursor.AtEnd()) {
      cursors.pop_back();
    } else {
      std::ranges::push_heap(cursors, {}, &Cursor::Newest);
    }
  }
  co_return list;
}

Task<WorkerList> LeaseQueries::Workers(ListWorkers request) {
  const RecordMap sequences = co_await context_.loader.ReadSequences(request.sequence);
  const Sequence& sequence = sequences.begin()->second->As<Sequence>();
  if (sequence.terms.settings.snowflake() == nullptr) {
    co_yield Fail(ErrorCode::kRefused, "{0} has no worker IDs; see `idlease lease list {0}`",
                  request.sequence);
  }
  co_await context_.loader.ReadWorkers(sequences);
  co_return DescribeWorkers(context_.cache, request.sequence, context_.Clocks().wall);
}

}  // namespace idlease
