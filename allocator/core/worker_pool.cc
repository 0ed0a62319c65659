#include "allocator/core/worker_pool.h"

#include <algorithm>

#include "common/core/text.h"

namespace idlease {
namespace {

constexpr int kMaxTries = 32;
// Worker IDs that another allocator has renewed look free here. A new one is a surer choice.
constexpr int kTriesBeforeNew = 2;

// Null unless this is the very record that was listed.
const Worker* FindWorker(const RecordMap& records, std::string_view sequence, const Listing& listing) {
  const auto found = records.find(WorkerKey(sequence, listing.slot));
  if (found == records.end()) return nullptr;
  const Worker& worker = found->second->As<Worker>();
  return worker.birth == listing.birth ? &worker : nullptr;
}

}  // namespace

struct WorkerPool::Search {
  std::string sequence;
  SnowflakeSettings settings;
  Applicant applicant;
  WallTime from;
  WallTime until;
  WallTime free_by;

  int Slot(int worker) const { return settings.layout.Slot(applicant.agent.datacenter, worker); }
};

Task<Confirmed<WorkerGrant>> WorkerPool::Lease(std::string sequence, WallTime from, Duration term,
                                               Applicant applicant) {
  const RecordPtr record = context_.witness.Find(KeyOf<Sequence>(sequence));
  const SnowflakeSettings& settings = *record->As<Sequence>().terms.settings.snowflake();
  const WallTime tick_start = std::min(from, settings.layout.StartOf(settings.layout.TickAt(from)));
  const WallTime held_until = context_.witness.HeldUntil(sequence);
  const WallTime free_by = std::min(from, applicant.now);
  if (held_until > free_by) co_yield HeldBack(sequence, held_until);
  const Search search{sequence, settings, applicant, std::max(tick_start, held_until), from + term, free_by};

  for (int tries = 0; tries < kMaxTries; ++tries) {
    std::optional<int> worker = tries == 0 && applicant.retry ? FindEarlierTry(search) : std::nullopt;
    if (!worker) worker = Choose(search, tries >= kTriesBeforeNew);
    if (!worker) {
      // One may have been released through another allocator.
      const bool surveyed = co_await Survey(sequence);
      if (!surveyed) break;
      continue;
    }
    trying_[sequence].insert(search.Slot(*worker));
    Result<Confirmed<WorkerGrant>> grant = co_await Attempt(TryLease(search, *worker));
    trying_[sequence].erase(search.Slot(*worker));
    if (!grant.Is(Code::kNoWorker) && !grant.Is(Code::kMissing) && !grant.Is(Code::kDamaged)) {
      co_return co_await std::move(grant);
    }
  }
  co_return NoneFree(search);
}

Task<> WorkerPool::CheckPlenty(std::string sequence) {
  co_await Survey(sequence);
  const Sequence& known = context_.witness.Find(KeyOf<Sequence>(sequence))->As<Sequence>();
  const int free = DescribeWorkers(context_.witness, sequence, context_.Clocks().wall).free;
  if (2 * (free - std::ssize(trying_[sequence])) <= known.terms.settings.snowflake()->PoolSize())
    co_yield Fail(Code::kNoWorker, "half the worker IDs of {} are leased, so no agent gets an extra one",
                  sequence);
}

Task<Duration> WorkerPool::FairTerm(std::string sequence, Duration term) {
  const RecordPtr record = context_.witness.Find(KeyOf<Sequence>(sequence));
  const Sequence& known = record->As<Sequence>();
  const int pool_size = known.terms.settings.snowflake()->PoolSize();
  const int never_used = pool_size - static_cast<int>(known.workers.size());
  if (!MayBeShortened(term, known.terms.settings.reserve) || ShortenTerm(term, never_used, pool_size) == term)
    co_return term;
  std::ignore = co_await Attempt(Survey(sequence));
  co_return ShortenTerm(term, free_.try_emplace(sequence, never_used).first->second, pool_size);
}

Task<bool> WorkerPool::Survey(const std::string& sequence) {
  if (context_.Clocks().boot < next_survey_[sequence]) co_return false;
  next_survey_[sequence] = context_.Clocks().boot + kRecheckInterval;
  const RecordMap fresh = co_await catalog_.ReadSequences(sequence);
  co_await catalog_.ReadWorkers(fresh);
  free_[sequence] = DescribeWorkers(context_.witness, sequence, context_.Clocks().wall).free;
  co_return true;
}

std::optional<int> WorkerPool::FindEarlierTry(const Search& search) const {
  const RecordMap& copies = context_.witness.testimony().records;
  const Key prefix = KeyOf<Worker>(search.sequence + '/');
  for (auto copy = copies.lower_bound(prefix); copy != copies.end() && copy->first.starts_with(prefix);
       ++copy) {
    if (IsLeasedFor(copy->second->As<Worker>(), search.applicant))
      return search.settings.layout.WorkerOf(SlotOf(copy->first));
  }
  return std::nullopt;
}

std::optional<int> WorkerPool::Choose(const Search& search, bool prefer_new) {
  const Sequence& sequence = context_.witness.Find(KeyOf<Sequence>(search.sequence))->As<Sequence>();
  const std::set<int>& trying = trying_[search.sequence];
  const auto looks_free = [&](const Listing& listing) {
    const Key key = WorkerKey(search.sequence, listing.slot);
    const RecordPtr copy = context_.witness.Find(key);
    return !context_.records.alarms().contains(key) &&
           (!copy ||
            (copy->As<Worker>().birth == listing.birth && copy->As<Worker>().ceiling <= search.free_by));
  };

  // Reuse keeps the records few, and a random start keeps allocators out of each other's way.
  std::optional<int> used;
  std::optional<int> unused;
  const int workers = search.settings.layout.Workers();
  const int start = context_.random.Between(0, workers - 1);
  for (int i = 0; i < workers && !(prefer_new ? unused : used); ++i) {
    const int worker = (start + i) % workers;
    if (search.settings.Excludes(worker) || trying.contains(search.Slot(worker))) continue;
    const Listing* listing = sequence.FindListing(search.Slot(worker));
    if (listing != nullptr && !used && looks_free(*listing)) used = worker;
    if (listing == nullptr && !unused && sequence.workers.size() < kMaxListedWorkers) unused = worker;
  }
  return used && !(prefer_new && unused) ? used : unused;
}

Task<Confirmed<WorkerGrant>> WorkerPool::TryLease(const Search& search, int worker) {
  const Key key = WorkerKey(search.sequence, search.Slot(worker));
  const int birth = co_await Enlist(search.sequence, search.Slot(worker));
  const WorkerGrant wanted{worker, context_.random.Tag(), search.from, search.until};
  const auto lease = [&](Worker& record) -> Result<WorkerGrant> {
    if (record.birth != birth) return Fail(Code::kMissing, "{} was deleted and made again", key);
    if (context_.witness.HeldUntil(search.sequence) > search.from) {
      return Fail(Code::kUnavailable, "a recovery took place meanwhile; try again");
    }
    const bool is_repeat = IsLeasedFor(record, search.applicant) &&
                           record.holder->first >= UnixMillis(context_.witness.HeldUntil(search.sequence));
    if (is_repeat) return RenewWorker(record, {worker, *record.token}, search.until);
    return LeaseWorker(record, wanted, search.free_by, search.applicant);
  };
  co_return co_await context_.records.Commit<WorkerGrant, Worker>(key, lease);
}

// Makes sure that the slot's record exists and is listed, in that order. Returns the birth that is listed.
Task<int> WorkerPool::Enlist(const std::string& sequence, int slot) {
  const Key sequence_key = KeyOf<Sequence>(sequence);
  RecordPtr known = context_.witness.Find(sequence_key);
  // Another allocator may have listed it lately, and then its record must not be made again.
  if (known->As<Sequence>().FindListing(slot) == nullptr)
    known = co_await context_.records.Require(sequence_key);
  if (const Listing* listing = known->As<Sequence>().FindListing(slot)) co_return listing->birth;

  const Key key = WorkerKey(sequence, slot);
  RecordPtr record;
  if (context_.witness.Expects(key)) {
    record = co_await context_.records.Require(key);
  } else {
    const Worker fresh{.birth = context_.random.Between(1, std::numeric_limits<int>::max()),
                       .ledger = {.page_size = context_.config.worker_ledger.page_size}};
    record = co_await context_.records.Create(key, fresh);
  }
  const auto list = [&](Sequence& owner) -> Result<int> {
    owner.AddListing({slot, record->As<Worker>().birth});
    return owner.FindListing(slot)->birth;
  };
  const Confirmed<int> listed = co_await context_.records.Commit<int, Sequence>(sequence_key, list);
  co_return listed.value;
}

Failure WorkerPool::NoneFree(const Search& search) const {
  const WorkerList list = DescribeWorkers(context_.witness, search.sequence, search.free_by);
  WallTime soonest = kEndOfTime;
  int taken = 0;
  for (const WorkerInfo& worker : list.workers) {
    if (worker.datacenter != search.applicant.agent.datacenter) continue;
    soonest = std::min(soonest, worker.free_at.value_or(kEndOfTime));
    ++taken;
  }
  if (soonest == kEndOfTime) {
    return Fail(Code::kNoWorker, "no worker ID of {} could be had; see `idlease status`", search.sequence);
  }
  return Fail(
      Code::kNoWorker,
      "{} of the {} worker IDs of {} are leased; the first is free at {} unless it is renewed. A pool "
      "should be twice the number of agents",
      taken, search.settings.PoolSize(), search.sequence, FormatTime(soonest));
}

WorkerList DescribeWorkers(const Witness& witness, std::string_view name, WallTime now) {
  const Sequence& sequence = witness.Find(KeyOf<Sequence>(name))->As<Sequence>();
  const SnowflakeSettings& settings = *sequence.terms.settings.snowflake();
  WorkerList list{.free = settings.PoolSize()};
  std::map<int, int> taken;
  for (const Listing& listing : sequence.workers) {
    const Worker* worker = FindWorker(witness.testimony().records, name, listing);
    if (worker != nullptr && worker->ceiling <= now) continue;
    WorkerInfo info{settings.layout.DatacenterOf(listing.slot), settings.layout.WorkerOf(listing.slot)};
    if (worker != nullptr) info.free_at = worker->ceiling;
    if (worker != nullptr && worker->holder) info.agent = worker->holder->agent;
    list.free = std::min(list.free, settings.PoolSize() - ++taken[info.datacenter]);
    list.workers.push_back(std::move(info));
  }
  if (const WallTime held_until = witness.HeldUntil(name); held_until > now) {
    list.free = 0;
    list.held_until = held_until;
  }
  return list;
}

Failure HeldBack(std::string_view name, WallTime until) {
  return Fail(
      Code::kNoWorker,
      "a recovery holds back the worker IDs of {} until {}, since agents from before it may be using them. "
      "If all of those have stopped, `idlease recover --hold-workers 0s` ends the wait",
      name, FormatTime(until));
}

}  // namespace idlease
