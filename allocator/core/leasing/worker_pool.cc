#include "allocator/core/leasing/worker_pool.h"

#include <algorithm>

#include "common/base/text.h"

namespace idlease {
namespace {

constexpr int kMaxTries = 32;
// Worker IDs that another allocator has renewed look free here. A new one is a surer choice.
constexpr int kTriesBeforeNew = 2;

// Null unless this is the very record that was listed.
const Worker* FindWorker(const RecordMap& records, std::string_view sequence, const WorkerListing& listing) {
  const auto found = records.find(WorkerKey(sequence, listing.slot));
  if (found == records.end()) return nullptr;
  const Worker& worker = found->second->As<Worker>();
  return worker.incarnation == listing.incarnation ? &worker : nullptr;
}

}  // namespace

struct WorkerPool::Search {
  std::string sequence;
  SnowflakeSettings settings;
  Requester requester;
  WallTime from;
  WallTime until;
  WallTime free_by;

  int Slot(int worker) const { return settings.layout.Slot(requester.agent.datacenter, worker); }
};

Task<Confirmed<WorkerLease>> WorkerPool::Lease(std::string sequence, WallTime from, Duration duration,
                                               Requester requester) {
  const RecordPtr record = context_.cache.Find(KeyOf<Sequence>(sequence));
  const SnowflakeSettings& settings = *record->As<Sequence>().terms.settings.snowflake();
  const WallTime tick_start = std::min(from, settings.layout.StartOf(settings.layout.TickAt(from)));
  const WallTime held_until = context_.cache.HeldUntil(sequence);
  const WallTime free_by = std::min(from, requester.now);
  if (held_until > free_by) co_yield HeldBack(sequence, held_until);
  const Search search{sequence,        settings, requester, std::max(tick_start, held_until),
                      from + duration, free_by};

  for (int tries = 0; tries < kMaxTries; ++tries) {
    std::optional<int> worker = tries == 0 && requester.retry ? FindEarlierTry(search) : std::nullopt;
    if (!worker) worker = Choose(search, tries >= kTriesBeforeNew);
    if (!worker) {
      // One may have been released through another allocator.
      const bool reread = co_await Reread(sequence);
      if (!reread) break;
      continue;
    }
    trying_[sequence].insert(search.Slot(*worker));
    Result<Confirmed<WorkerLease>> lease = co_await Attempt(TryLease(search, *worker));
    trying_[sequence].erase(search.Slot(*worker));
    if (!lease.Is(ErrorCode::kNoWorker) && !lease.Is(ErrorCode::kMissing) && !lease.Is(ErrorCode::kDamaged)) {
      co_return co_await std::move(lease);
    }
  }
  co_return NoneFree(search);
}

Task<> WorkerPool::CheckPlenty(std::string sequence) {
  co_await Reread(sequence);
  const Sequence& known = context_.cache.Find(KeyOf<Sequence>(sequence))->As<Sequence>();
  const int free = DescribeWorkers(context_.cache, sequence, context_.Clocks().wall).free;
  if (2 * (free - std::ssize(trying_[sequence])) <= known.terms.settings.snowflake()->PoolSize())
    co_yield Fail(ErrorCode::kNoWorker, "half the worker IDs of {} are leased, so no agent gets an extra one",
                  sequence);
}

Task<Duration> WorkerPool::FairDuration(std::string sequence, Duration duration) {
  const RecordPtr record = context_.cache.Find(KeyOf<Sequence>(sequence));
  const Sequence& known = record->As<Sequence>();
  const int pool_size = known.terms.settings.snowflake()->PoolSize();
  const int never_used = pool_size - static_cast<int>(known.workers.size());
  if (!MayBeShortened(duration, known.terms.settings.reserve) ||
      ShortenLease(duration, never_used, pool_size) == duration)
    co_return duration;
  std::ignore = co_await Attempt(Reread(sequence));
  co_return ShortenLease(duration, free_.try_emplace(sequence, never_used).first->second, pool_size);
}

Task<bool> WorkerPool::Reread(const std::string& sequence) {
  if (context_.Clocks().boot < next_reread_[sequence]) co_return false;
  next_reread_[sequence] = context_.Clocks().boot + kRecheckInterval;
  const RecordMap fresh = co_await context_.loader.ReadSequences(sequence);
  co_await context_.loader.ReadWorkers(fresh);
  free_[sequence] = DescribeWorkers(context_.cache, sequence, context_.Clocks().wall).free;
  co_return true;
}

std::optional<int> WorkerPool::FindEarlierTry(const Search& search) const {
  const RecordMap& copies = context_.cache.records();
  const Key prefix = KeyOf<Worker>(search.sequence + '/');
  for (auto copy = copies.lower_bound(prefix); copy != copies.end() && copy->first.starts_with(prefix);
       ++copy) {
    if (IsLeasedFor(copy->second->As<Worker>(), search.requester))
      return search.settings.layout.WorkerOf(SlotOf(copy->first));
  }
  return std::nullopt;
}

std::optional<int> WorkerPool::Choose(const Search& search, bool prefer_new) {
  const Sequence& sequence = context_.cache.Find(KeyOf<Sequence>(search.sequence))->As<Sequence>();
  const std::set<int>& trying = trying_[search.sequence];
  const auto looks_free = [&](const WorkerListing& listing) {
    const Key key = WorkerKey(search.sequence, listing.slot);
    const RecordPtr copy = context_.cache.Find(key);
    return !context_.detector.alarms().contains(key) &&
           (!copy || (copy->As<Worker>().incarnation == listing.incarnation &&
                      copy->As<Worker>().ceiling <= search.free_by));
  };

  // Reuse keeps the records few, and a random start keeps allocators out of each other's way.
  std::optional<int> used;
  std::optional<int> unused;
  const int workers = search.settings.layout.Workers();
  const int start = context_.random.Between(0, workers - 1);
  for (int i = 0; i < workers && !(prefer_new ? unused : used); ++i) {
    const int worker = (start + i) % workers;
    if (search.settings.Excludes(worker) || trying.contains(search.Slot(worker))) continue;
    const WorkerListing* listing = sequence.FindListing(search.Slot(worker));
    if (listing != nullptr && !used && looks_free(*listing)) used = worker;
    if (listing == nullptr && !unused && sequence.workers.size() < kMaxListedWorkers) unused = worker;
  }
  return used && !(prefer_new && unused) ? used : unused;
}

Task<Confirmed<WorkerLease>> WorkerPool::TryLease(const Search& search, int worker) {
  const Key key = WorkerKey(search.sequence, search.Slot(worker));
  const int incarnation = co_await Enlist(search.sequence, search.Slot(worker));
  const WorkerLease wanted{worker, context_.random.Tag(), search.from, search.until};
  const auto lease = [&](Worker& record) -> Result<WorkerLease> {
    if (record.incarnation != incarnation)
      return Fail(ErrorCode::kMissing, "{} was deleted and made again", key);
    if (context_.cache.HeldUntil(search.sequence) > search.from) {
      return Fail(ErrorCode::kUnavailable, "a recovery took place meanwhile; try again");
    }
    const bool is_repeat = IsLeasedFor(record, search.requester) &&
                           record.holder->first >= UnixMillis(context_.cache.HeldUntil(search.sequence));
    if (is_repeat) return RenewWorker(record, {worker, *record.fencing_token}, search.until);
    return LeaseWorker(record, wanted, search.free_by, search.requester);
  };
  co_return co_await context_.checked_store.Commit<WorkerLease, Worker>(key, lease);
}

// Makes sure that the slot's record exists and is listed, in that order. Returns the incarnation that is
// listed.
Task<int> WorkerPool::Enlist(const std::string& sequence, int slot) {
  const Key sequence_key = KeyOf<Sequence>(sequence);
  RecordPtr known = context_.cache.Find(sequence_key);
  // Another allocator may have listed it lately, and then its record must not be made again.
  if (known->As<Sequence>().FindListing(slot) == nullptr)
    known = co_await context_.checked_store.Require(sequence_key);
  if (const WorkerListing* listing = known->As<Sequence>().FindListing(slot)) co_return listing->incarnation;

  const Key key = WorkerKey(sequence, slot);
  RecordPtr record;
  if (context_.witness.Expects(key)) {
    record = co_await context_.checked_store.Require(key);
  } else {
    const Worker fresh{.incarnation = context_.random.Between(1, std::numeric_limits<int>::max()),
                       .ledger = {.page_size = context_.config.worker_ledger.page_size}};
    record = co_await context_.checked_store.Create(key, fresh);
  }
  const auto list = [&](Sequence& owner) -> Result<int> {
    owner.AddListing({slot, record->As<Worker>().incarnation});
    return owner.FindListing(slot)->incarnation;
  };
  const Confirmed<int> listed = co_await context_.checked_store.Commit<int, Sequence>(sequence_key, list);
  co_return listed.value;
}

Failure WorkerPool::NoneFree(const Search& search) const {
  const WorkerList list = DescribeWorkers(context_.cache, search.sequence, search.free_by);
  WallTime soonest = kEndOfTime;
  int taken = 0;
  for (const WorkerInfo& worker : list.workers) {
    if (worker.datacenter != search.requester.agent.datacenter) continue;
    soonest = std::min(soonest, worker.free_at.value_or(kEndOfTime));
    ++taken;
  }
  if (soonest == kEndOfTime) {
    return Fail(ErrorCode::kNoWorker, "no worker ID of {} could be had; see `idlease status`",
                search.sequence);
  }
  return Fail(
      ErrorCode::kNoWorker,
      "{} of the {} worker IDs of {} are leased; the first is free at {} unless it is renewed. A pool "
      "should be twice the number of agents",
      taken, search.settings.PoolSize(), search.sequence, FormatTime(soonest));
}

WorkerList DescribeWorkers(const RecordCache& cache, std::string_view name, WallTime now) {
  const Sequence& sequence = cache.Find(KeyOf<Sequence>(name))->As<Sequence>();
  const SnowflakeSettings& settings = *sequence.terms.settings.snowflake();
  WorkerList list{.free = settings.PoolSize()};
  std::map<int, int> taken;
  for (const WorkerListing& listing : sequence.workers) {
    const Worker* worker = FindWorker(cache.records(), name, listing);
    if (worker != nullptr && worker->ceiling <= now) continue;
    WorkerInfo info{settings.layout.DatacenterOf(listing.slot), settings.layout.WorkerOf(listing.slot)};
    if (worker != nullptr) info.free_at = worker->ceiling;
    if (worker != nullptr && worker->holder) info.agent = worker->holder->agent;
    list.free = std::min(list.free, settings.PoolSize() - ++taken[info.datacenter]);
    list.workers.push_back(std::move(info));
  }
  if (const WallTime held_until = cache.HeldUntil(name); held_until > now) {
    list.free = 0;
    list.held_until = held_until;
  }
  return list;
}

Failure HeldBack(std::string_view name, WallTime until) {
  return Fail(
      ErrorCode::kNoWorker,
      "a recovery holds back the worker IDs of {} until {}, since agents from before it may be using them. "
      "If all of those have stopped, `idlease recover --hold-workers 0s` ends the wait",
      name, FormatTime(until));
}

}  // namespace idlease
