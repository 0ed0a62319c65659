#include "allocator/core/backups.h"

#include <algorithm>

#include "allocator/core/receipts.h"
#include "allocator/core/recovery_plan.h"
#include "allocator/core/sequence_rules.h"
#include "allocator/core/tokens.h"
#include "allocator/core/witness.h"

namespace idlease {
namespace {

bool IsSealed(const Record& record) { return record.freeze && record.freeze->final; }

// Such a record has no bound to keep, and no witness.
bool IsHistory(const Key& key) { return Holds<Page>(key) || Holds<Usage>(key); }

Failure Sealed() {
  return Fail(Code::kRefused,
              "a final backup froze this cluster for good; restore into a new one, made by `init`");
}

// Makes a new cluster carry on for the backup's: agents' tokens and receipts stay good.
void Adopt(Record& mine, const Record& theirs) {
  Cluster& cluster = mine.As<Cluster>();
  const Cluster& source = theirs.As<Cluster>();
  if (cluster.receipt_key == source.receipt_key) return;
  cluster.receipt_key = source.receipt_key;
  AdoptTokens(cluster, source.tokens, theirs.cluster);
  cluster.events = source.events;
  cluster.founded_at = source.founded_at;
  cluster.new_secrets = false;
  cluster.copy_of = source.copy_of;
}

// A copy keeps its own key, tokens and allocators, so nothing of the original's counts here, nor the reverse.
Record AsCopyOf(Record mine, const Record& theirs) {
  mine.epoch = std::max(mine.epoch, theirs.epoch);
  mine.As<Cluster>().copy_of = ClusterId(theirs.As<Cluster>());
  return mine;
}

Record MergeCluster(const Record& mine, const Record& theirs, RestoreMode mode) {
  if (mode == RestoreMode::kCopy) return AsCopyOf(mine, theirs);
  if (mine.cluster == theirs.cluster) return Merge(mine, theirs);
  // Two clusters' revisions say nothing of which is later, so rank the target first.
  Record target = mine;
  Record source = theirs;
  Adopt(target, theirs);
  source.epoch = target.epoch = std::max(mine.epoch, theirs.epoch);
  source.revision = target.revision;
  return Merge(target, source);
}

}  // namespace

Task<Backup> Backups::Take(bool final, std::string by) {
  Backup backup{{context_.Clocks().wall, final}};
  std::optional<Freeze> seal;
  if (final) {
    seal = co_await Seal(by);
    backup.header.taken_at = seal->at;
  }
  // Each record is read before the pages that it has dropped its entries into, so none falls between them.
  backup.records[kClusterKey] = co_await context_.records.Require(kClusterKey);
  std::set<Key> sequences = co_await ListSequenceKeys(context_.store);
  for (const std::string& name : context_.witness.SequenceNames()) sequences.insert(KeyOf<Sequence>(name));
  co_await Copy(std::move(sequences), seal, backup);
  co_await Copy(ListedWorkerKeys(backup.records), seal, backup);

  std::vector<Key> history;
  for (const auto& [key, record] : backup.records) {
    if (key == kClusterKey) continue;
    if (Holds<Sequence>(key)) history.push_back(KeyOf<Usage>(SequenceOf(key)));
    const Ledger& ledger = record->ledger();
    for (std::int64_t page = ledger.first_page; page < ledger.next_page; ++page)
      history.push_back(PageKey(key, page));
  }
  co_await ForEach(history, [&](const Key& key) -> Task<> {
    const RecordPtr record = co_await ReadRecord(context_.store, key);
    if (record) backup.records[key] = record;
  });
  co_return backup;
}

Task<Freeze> Backups::Seal(const std::string& by) {
  const RecordPtr before = co_await context_.records.Require(kClusterKey);
  if (IsSealed(*before)) co_return *before->freeze;  // An earlier attempt got this far.
  const Author author{by, context_.Clocks().wall};
  const RecordPtr sealed = co_await context_.records.Update(kClusterKey, [&](Record& record) -> Result<void> {
    TRY(context_.gate.Check());
    if (!context_.records.alarms().empty()) return context_.records.alarms().begin()->second;
    record.freeze = {record.epoch, author.now, "a final backup was taken", true};
    author.Log(record.As<Cluster>().events, "backup", "--final");
    return {};
  });
  co_return *sealed->freeze;
}

Task<> Backups::Copy(std::set<Key> keys, const std::optional<Freeze>& seal, Backup& backup) {
  co_await ForEach(keys, [&](const Key& key) -> Task<> {
    // Other allocators have yet to hear of the seal. Only a write to the record itself stops their grants.
    if (seal) co_await MarkFrozen(context_.store, key, *seal);
    const RecordPtr record = co_await context_.records.Require(key);
    if (context_.witness.Contradicts(key, *record)) backup.header.final = false;
    backup.records[key] = record;
  });
}

Task<RestoreSummary> Backups::Load(Backup backup, std::optional<RestoreMode> wanted, bool apply,
                                   std::string by) {
  if (!backup.records.contains(kClusterKey))
    co_yield Fail(Code::kDamaged, "the backup has no cluster record");
  const RecordPtr theirs = backup.records.extract(kClusterKey).mapped();
  const auto is_sequence = [](const auto& record) { return Holds<Sequence>(record.first); };
  const RestoreMode mode = co_await ChooseMode(*theirs, backup.header.final, wanted);
  const RestoreSummary summary{apply, backup.header.taken_at, backup.header.final,
                               static_cast<int>(std::ranges::count_if(backup.records, is_sequence)), mode};
  co_await CheckIsEmpty(*theirs, mode);
  if (!apply) co_return summary;

  const Author author{by, context_.Clocks().wall};
  const RecordPtr witnessed = context_.witness.Find(kClusterKey);
  const auto write_cluster = [&](bool finished) -> Task<> {
    co_await Rewrite(context_.store, kClusterKey, [&](const Result<RecordPtr>& present) -> Result<RecordPtr> {
      const RecordPtr stored = present && *present ? *present : witnessed;
      if (stored->cluster != witnessed->cluster) return context_.gate.Check().error();
      if (IsSealed(*stored)) return Sealed();
      Record record = MergeCluster(Merge(*stored, *witnessed), *theirs, mode);
      ++record.revision;
      Cluster& cluster = record.As<Cluster>();
      if (finished) {
        author.Log(
            cluster.events, "restore",
            fmt::format("a backup of the cluster {}, taken at {}{}", ClusterId(theirs->As<Cluster>()),
                        FormatTime(backup.header.taken_at), mode == RestoreMode::kCopy ? ", as a copy" : ""));
      }
      if (finished && backup.header.final && author.now - backup.header.taken_at <= kFinalBackupLife) {
        // The backup holds all that its allocators granted, so a recovery need not miss their witnesses.
        for (const Member& member : theirs->As<Cluster>().members) {
          std::erase_if(cluster.members, [&](const Member& known) { return known.id == member.id; });
        }
        ++record.epoch;
      }
      record.freeze = {
          record.epoch, author.now,
          finished ? "a backup was restored" : "a restore has begun and has not ended; run it again"};
      return Share(std::move(record));
    });
    co_await context_.records.Require(kClusterKey);
  };

  co_await write_cluster(false);
  co_await ForEach(backup.records, [&](const auto& saved) -> Task<> {
    const RecordPtr restored =
        co_await Rewrite(context_.store, saved.first, [&](const Result<RecordPtr>& present) {
          const RecordPtr stored = present ? *present : nullptr;
          const bool is_history = IsHistory(saved.first);
          Record record = *saved.second;
          record.cluster = witnessed->cluster;
          if (stored && (is_history || !WentBack(*stored, record.progress(), WallTime()))) return RecordPtr();
          if (stored) record = Merge(*stored, record);
          // It may be behind, and other allocators have yet to hear that the cluster is frozen.
          if (!is_history)
            record.freeze = {context_.witness.Find(kClusterKey)->epoch, author.now, "a backup was restored"};
          return Share(std::move(record));
        });
    if (!IsHistory(saved.first)) context_.witness.Note(saved.first, restored);
  });
  co_await context_.witness.Sync();  // It takes the place of the witnesses that the last write may excuse.
  co_await write_cluster(true);
  // The backup's agents could not be heard before their tokens were here.
  if (mode == RestoreMode::kReplace) context_.listening_until = context_.Clocks().boot + kAgentWait;
  co_return summary;
}

Result<RestoreMode> Backups::ChooseMode(const Record& theirs, bool final,
                                        std::optional<RestoreMode> wanted) const {
  const RecordPtr mine = context_.KnownCluster();
  if (IsSealed(*mine) || (final && mine->cluster == theirs.cluster)) return Sealed();
  const Cluster& cluster = mine->As<Cluster>();
  const Cluster& source = theirs.As<Cluster>();
  if (cluster.receipt_key == source.receipt_key) {
    if (wanted != RestoreMode::kCopy) return RestoreMode::kSame;
    return Fail(Code::kRefused,
                "the backup is of this very cluster; restore a copy into a new one, made by `init`");
  }
  if (wanted == RestoreMode::kCopy) {
    if (std::ranges::find_first_of(cluster.tokens, source.tokens, {}, &Token::sha256, &Token::sha256) ==
        cluster.tokens.end())
      return RestoreMode::kCopy;
    return Fail(
        Code::kRefused,
        "this cluster has tokens of the backup's, so that one's agents could lease from the copy; run `init` "
        "again in a new place, without --secrets-from");
  }
  if (wanted == RestoreMode::kReplace || final) return RestoreMode::kReplace;
  return Fail(
      Code::kRefused,
      "the backup is of another cluster. Give --replace if that cluster is gone for good and this one takes "
      "its place, or --as-copy for a drill or staging");
}

Task<> Backups::CheckIsEmpty(const Record& theirs, RestoreMode mode) {
  const RecordPtr mine = context_.KnownCluster();
  const bool was_begun = mode == RestoreMode::kCopy &&
                         mine->As<Cluster>().copy_of == ClusterId(theirs.As<Cluster>()) &&
                         context_.gate.state() == StoreState::kFrozen;
  if (mode == RestoreMode::kSame || was_begun) co_return;
  const std::set<Key> stored = co_await ListSequenceKeys(context_.store);
  if (stored.empty() && context_.witness.CountSequences() == 0) co_return;
  co_yield Fail(
      Code::kRefused,
      "the backup is of another cluster, and this one has sequences of its own; restore into a new one");
}

}  // namespace idlease
