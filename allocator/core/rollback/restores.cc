#include "allocator/core/rollback/restores.h"

#include <algorithm>

#include "allocator/core/admin/tokens.h"
#include "allocator/core/leasing/sequence_rules.h"
#include "allocator/core/rollback/receipts.h"
#include "allocator/core/rollback/recovery_plan.h"
#include "allocator/core/store/record_format.h"
#include "common/api/envelope.h"

namespace idlease {
namespace {

constexpr const char* kRestored = "a backup was restored";

Failure Unreadable(std::string_view why) {
  return Fail(ErrorCode::kRefused, "cannot read the backup: {}", why);
}

Result<RecordPtr> DecodeCluster(const Restore& request) {
  if (const Result<void> known = CheckFormatVersion(request.version); !known)
    return Unreadable(known.error().message);
  const Result<RecordMap> records = DecodeLines(request.cluster_line);
  if (!records) return Unreadable(records.error().message);
  if (!records->contains(kClusterKey)) return Unreadable("it is damaged: it has no cluster record");
  return records->at(kClusterKey);
}

Failure Sealed() {
  return Fail(ErrorCode::kRefused,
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

Result<RestoreMode> ChooseMode(const Record& mine, const Record& theirs, bool final,
                               std::optional<RestoreMode> wanted) {
  if (mine.IsSealed() || (final && mine.cluster == theirs.cluster)) return Sealed();
  const Cluster& cluster = mine.As<Cluster>();
  const Cluster& source = theirs.As<Cluster>();
  if (cluster.receipt_key == source.receipt_key) {
    if (wanted != RestoreMode::kCopy) return RestoreMode::kSame;
    return Fail(ErrorCode::kRefused,
                "the backup is of this very cluster; restore a copy into a new one, made by `init`");
  }
  if (wanted == RestoreMode::kCopy) {
    if (std::ranges::find_first_of(cluster.tokens, source.tokens, {}, &Token::sha256, &Token::sha256) ==
        cluster.tokens.end())
      return RestoreMode::kCopy;
    return Fail(
        ErrorCode::kRefused,
        "this cluster has tokens of the backup's, so that one's agents could lease from the copy; run `init` "
        "again in a new place, without --secrets-from");
  }
  if (wanted == RestoreMode::kReplace || final) return RestoreMode::kReplace;
  return Fail(
      ErrorCode::kRefused,
      "the backup is of another cluster. Give --replace if that cluster is gone for good and this one takes "
      "its place, or --as-copy for a drill or staging");
}

Result<void> CheckIsUnderWay(const Cluster& cluster, std::string_view id) {
  if (cluster.restore && cluster.restore->id == id && !cluster.restore->ended) return {};
  return Fail(ErrorCode::kRefused,
              "another restore has taken this one's place, or the store went back; see `idlease status`");
}

// `mine` is the record by which the mode was chosen. Two clusters' backups must never mix.
Result<void> CheckMayBegin(const Cluster& present, const Cluster& mine, const std::string& source) {
  if (present.restore && present.restore->source != source) {
    return Fail(ErrorCode::kRefused,
                "a backup of the cluster {} is being restored here, and this one is of {}; restore it into a "
                "new cluster, made by `init`",
                present.restore->source, source);
  }
  if (present.receipt_key == mine.receipt_key && present.copy_of == mine.copy_of) return {};
  return Fail(ErrorCode::kRefused, "another restore took place meanwhile; see `idlease status`");
}

void NoteEnd(Record& record, const Cluster& source, const BackupHeader& header, RestoreMode mode,
             const Author& author) {
  Cluster& cluster = record.As<Cluster>();
  author.Log(cluster.events, "restore",
             fmt::format("a backup of the cluster {}, taken at {}{}", ClusterId(source),
                         FormatTime(header.taken_at), mode == RestoreMode::kCopy ? ", as a copy" : ""));
  if (!header.final || author.now - header.taken_at > kFinalBackupLife) return;
  // The backup holds all that its allocators granted, so a recovery need not miss their witnesses.
  std::erase_if(cluster.members, [&](const Member& known) { return source.HasMember(known.id); });
  ++record.epoch;
}

}  // namespace

Task<RestoreReply> Restores::Step(Restore request, std::string by) {
  const RecordPtr theirs = co_await DecodeCluster(request);
  // Another allocator may have taken the last step. If the store has lost the record, the witness serves.
  std::ignore = co_await Attempt(context_.checked_store.Read(kClusterKey));
  const RecordPtr mine = context_.KnownCluster();
  const RestoreMode mode = co_await ChooseMode(*mine, *theirs, request.header.final, request.mode);
  if (request.step != RestoreStep::kEnd) co_await CheckIsEmpty(*mine, *theirs, mode);
  if (request.step != RestoreStep::kPreview) co_await WriteCluster(request, *mine, *theirs, mode, by);
  // The backup's agents could not be heard before their tokens were here.
  if (request.step == RestoreStep::kEnd && mode != RestoreMode::kCopy && mine->cluster != theirs->cluster)
    context_.listening_until = context_.Clocks().boot + kAgentWait;
  co_return RestoreReply{mode};
}

Task<RestoredPart> Restores::Load(RestorePart request) {
  const Result<RecordMap> records = DecodeLines(std::exchange(request.lines, std::string()));
  if (!records) co_yield Unreadable(records.error().message);
  if (records->contains(kClusterKey)) co_yield Unreadable("it is damaged: it has two cluster records");
  const auto is_sequence = [](const auto& record) { return IsKeyOf<Sequence>(record.first); };
  const RestoredPart loaded{static_cast<int>(std::ranges::count_if(*records, is_sequence))};
  if (!request.id) co_return loaded;

  const RecordPtr cluster = co_await ProveFresh(context_.store);
  co_await CheckIsUnderWay(cluster->As<Cluster>(), *request.id);
  co_await context_.checked_store.Require(
      kClusterKey);  // So that the witness knows why it has these records.
  co_await ForEach(*records,
                   [&](const auto& saved) { return WriteRecord(saved.first, *saved.second, *cluster); });
  co_await context_.witness.Sync();  // It takes the place of the witnesses that the end may excuse.
  co_return loaded;
}

Task<> Restores::CheckIsEmpty(const Record& mine, const Record& theirs, RestoreMode mode) {
  const bool was_begun = mode == RestoreMode::kCopy &&
                         mine.As<Cluster>().copy_of == ClusterId(theirs.As<Cluster>()) &&
                         context_.gate.state() == StoreState::kFrozen;
  if (mode == RestoreMode::kSame || was_begun) co_return;
  const std::set<Key> stored = co_await ListSequenceKeys(context_.store);
  if (stored.empty() && context_.cache.CountSequences() == 0) co_return;
  co_yield Fail(
      ErrorCode::kRefused,
      "the backup is of another cluster, and this one has sequences of its own; restore into a new one");
}

Task<> Restores::WriteCluster(const Restore& request, const Record& mine, const Record& theirs,
                              RestoreMode mode, const std::string& by) {
  const Author author{by, context_.Clocks().wall};
  const bool ends = request.step == RestoreStep::kEnd;
  const RestoreRun run{request.id, ClusterId(theirs.As<Cluster>()), ends};
  if (ends) co_await ProveFresh(context_.store);
  co_await Rewrite(context_.store, kClusterKey, [&](const Result<RecordPtr>& present) -> Result<RecordPtr> {
    const bool is_stored = present && *present;
    const Record& stored = is_stored ? **present : mine;
    if (stored.cluster != mine.cluster) return context_.gate.Check().error();
    if (stored.IsSealed()) return Sealed();
    if (is_stored && stored.As<Cluster>().restore == run) return nullptr;  // The request came twice.
    const Record merged = Merge(stored, mine);
    TRY(ends ? CheckIsUnderWay(is_stored ? stored.As<Cluster>() : Cluster(), run.id)
             : CheckMayBegin(merged.As<Cluster>(), mine.As<Cluster>(), run.source));
    Record record = MergeCluster(merged, theirs, mode);
    ++record.revision;
    record.As<Cluster>().restore = run;
    if (ends) NoteEnd(record, theirs.As<Cluster>(), request.header, mode, author);
    record.freeze = {
        record.epoch, author.now,
        ends ? kRestored
             : "a restore has begun and has not ended; if none is running, run `idlease restore` again"};
    return Share(std::move(record));
  });
  co_await context_.checked_store.Require(kClusterKey);
  co_await context_.witness.Sync();
}

Task<> Restores::WriteRecord(const Key& key, const Record& saved, const Record& cluster) {
  const RecordPtr restored = co_await Rewrite(context_.store, key, [&](const Result<RecordPtr>& present) {
    const RecordPtr stored = present ? *present : nullptr;
    if (stored && (!HasBound(key) || !WentBack(*stored, saved.progress(), WallTime()))) return RecordPtr();
    Record record = stored ? Merge(*stored, saved) : saved;
    record.cluster = cluster.cluster;
    // It may be behind, and other allocators have yet to hear that the cluster is frozen.
    const std::int64_t epoch = std::max(cluster.epoch, context_.KnownCluster()->epoch);
    if (HasBound(key)) record.freeze = {epoch, context_.Clocks().wall, kRestored};
    return Share(std::move(record));
  });
  if (HasBound(key)) context_.detector.Note(key, restored);
}

}  // namespace idlease
