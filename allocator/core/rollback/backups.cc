#include "allocator/core/rollback/backups.h"

#include <algorithm>

#include "allocator/core/leasing/sequence_rules.h"
#include "allocator/core/rollback/recovery_plan.h"
#include "allocator/core/store/record_format.h"

namespace idlease {
namespace {

BackupSource SourceOf(const Record& cluster) { return {cluster.cluster, cluster.epoch, cluster.IsSealed()}; }

Result<void> CheckRuns(const std::vector<KeyRun>& runs) {
  for (const KeyRun& run : runs) {
    const bool is_span = run.first && run.last && *run.first >= 0 && *run.first <= *run.last;
    if (!IsKey(run.key) || run.key == kClusterKey || (!is_span && (run.first || run.last)))
      return Fail(ErrorCode::kInvalid, "{} names no records of a backup", Quote(run.key));
  }
  return {};
}

// Removes the first key from `runs`, whose next is last.
Key TakeKey(std::vector<KeyRun>& runs) {
  KeyRun& run = runs.back();
  Key key = run.first ? fmt::format("{}/{}", run.key, *run.first) : run.key;
  if (run.first == run.last) {
    runs.pop_back();
  } else {
    ++*run.first;
  }
  return key;
}

// Adds a key that ends in `number`, to the last run if it follows on.
void AddNumbered(std::vector<KeyRun>& runs, const Key& key, std::int64_t number) {
  const std::string directory = key.substr(0, key.rfind('/'));
  if (runs.empty() || runs.back().key != directory || runs.back().last != number - 1)
    runs.push_back({directory, number, number});
  runs.back().last = number;
}

// Adds the record, and asks for those that belong to it.
void Add(const Key& key, const Record& record, BackupPart& part) {
  part.lines += EncodeLine(key, record);
  part.version = std::max(part.version, VersionOf(record));
  if (!HasBound(key)) return;
  if (IsKeyOf<Sequence>(key)) {
    const std::string name = SequenceOf(key);
    part.todo.push_back({KeyOf<Usage>(name)});
    for (const WorkerListing& listing : record.As<Sequence>().workers)
      AddNumbered(part.todo, WorkerKey(name, listing.slot), listing.slot);
  }
  const Ledger& ledger = record.ledger();
  if (ledger.first_page == ledger.next_page) return;
  AddNumbered(part.todo, PageKey(key, ledger.first_page), ledger.first_page);
  part.todo.back().last = ledger.next_page - 1;
}

}  // namespace

Task<FirstBackupPart> Backups::Begin(BeginBackup request, std::string by) {
  RecordPtr cluster = co_await ReadCluster();
  if (request.seal && !cluster->IsSealed()) {
    cluster = co_await Seal(by);
    std::ignore = co_await Attempt(ReadCluster());  // Reading the seal closes this allocator's gate.
  }
  FirstBackupPart part;
  part.source = SourceOf(*cluster);
  part.taken_at = request.seal ? cluster->freeze->at : context_.Clocks().wall;
  Add(kClusterKey, *cluster, part);
  std::set<Key> sequences = co_await ListSequenceKeys(context_.store);
  for (const std::string& name : context_.cache.SequenceNames()) sequences.insert(KeyOf<Sequence>(name));
  for (const Key& key : sequences) part.todo.push_back({key});
  co_return part;
}

Task<BackupPart> Backups::Continue(ContinueBackup request) {
  co_await CheckRuns(request.todo);
  const RecordPtr cluster = co_await ReadCluster();
  if (SourceOf(*cluster) != request.source) {
    co_yield Fail(ErrorCode::kUnavailable,
                  "the cluster was recovered, sealed or replaced during the backup; run the command again");
  }
  BackupPart part;
  std::vector<KeyRun> left(request.todo.rbegin(), request.todo.rend());
  for (std::size_t read = 0;
       !left.empty() && part.lines.size() < kBackupPartBytes && read < kMaxRecordsPerPart;) {
    std::vector<Key> keys;
    while (!left.empty() && keys.size() < kBackupConcurrency) keys.push_back(TakeKey(left));
    co_await ForEach(keys, [&](const Key& key) { return Copy(key, *cluster, part); });
    read += keys.size();
  }
  part.todo.insert(part.todo.end(), left.rbegin(), left.rend());
  co_return part;
}

Task<RecordPtr> Backups::ReadCluster() {
  RecordPtr cluster = co_await context_.checked_store.Require(kClusterKey);
  co_await CheckNoRestoreIsOpen(cluster->As<Cluster>());
  co_return cluster;
}

Task<RecordPtr> Backups::Seal(const std::string& by) {
  const Author author{by, context_.Clocks().wall};
  co_return co_await context_.checked_store.Update(kClusterKey, [&](Record& record) -> Result<void> {
    TRY(context_.gate.Check());
    if (!context_.detector.alarms().empty()) return context_.detector.alarms().begin()->second;
    record.freeze = {record.epoch, author.now, "a final backup was taken", true};
    author.Log(record.As<Cluster>().events, "backup", "--final");
    return {};
  });
}

Task<> Backups::Copy(const Key& key, const Record& cluster, BackupPart& part) {
  if (!HasBound(key)) {
    const Result<RecordPtr> read = co_await Attempt(ReadRecord(context_.store, key));
    if (read.Is(ErrorCode::kDamaged)) {
      ++part.damaged;  // Nothing can mend it, so it must not prevent every backup.
      co_return;
    }
    const RecordPtr history = co_await read;
    if (history) Add(key, *history, part);
  } else if (cluster.IsSealed()) {
    co_await CopySealed(key, *cluster.freeze, part);
  } else {
    const RecordPtr record = co_await context_.checked_store.Require(key);
    Add(key, *record, part);
  }
}

// No recovery can mend a sealed cluster, so this saves the best that is left of a record that has a fault.
Task<> Backups::CopySealed(const Key& key, const Freeze& seal, BackupPart& part) {
  // Other allocators may have yet to hear of the seal. Only a write to the record itself stops their leases.
  const Result<RecordPtr> marked = co_await Attempt(MarkFrozen(context_.store, key, seal));
  RecordPtr stored;
  if (!marked.Is(ErrorCode::kMissing) && !marked.Is(ErrorCode::kDamaged)) stored = co_await marked;
  if (stored && stored->IsSealed() && !context_.witness.Contradicts(key, *stored))
    co_return Add(key, *stored, part);

  part.not_final = fmt::format("the record {} is missing, damaged or out of date", key);
  const RecordPtr witnessed = context_.cache.Find(key);
  if (stored || witnessed) {
    Record best = Merge(stored ? *stored : *witnessed, witnessed ? *witnessed : *stored);
    if (const std::optional<Progress> claim = context_.witness.FindClaim(key)) best.RaiseBound(claim->bound);
    Add(key, best, part);
  } else if (IsKeyOf<Sequence>(key)) {
    // By this, the recovery after a restore tells the operator that the sequence is lost.
    Add(KeyOf<NameTag>(SequenceOf(key)), *context_.checked_store.NewRecord(NameTag()), part);
  }
}

}  // namespace idlease
