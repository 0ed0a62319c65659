#include "allocator/core/leasing/sequence_editor.h"

#include <algorithm>
#include <map>

#include "allocator/core/leasing/sequence_rules.h"
#include "common/base/crypto.h"
#include "common/base/names.h"
#include "common/base/text.h"
#include "common/ids/built_in.h"

namespace idlease {

Task<SequenceInfo> SequenceEditor::Create(CreateSequence request, std::string by) {
  const std::string& name = request.name;
  const Author author{by, context_.Clocks().wall};
  co_await CheckSequenceName(name);
  if (FindBuiltIn(name) != nullptr)
    co_yield Fail(ErrorCode::kRefused, "{0} is built in, and needs no creating; try `idlease next {0}`",
                  name);
  Sequence wanted = co_await NewSequence(request.settings, context_.config.block_ledger.page_size, author);
  co_await context_.change_feed.Refresh();

  RecordPtr record = co_await ReadExisting(name, wanted);
  if (!record) {
    if (context_.cache.CountSequences() >= kMaxSequences) {
      co_yield Fail(ErrorCode::kTooLarge, "a cluster has at most {} sequences", kMaxSequences);
    }
    co_await others_.Check(name, wanted);
    wanted.workers_from = LastClaimedCeiling(name);
    const RecordPtr cluster = context_.KnownCluster();
    wanted.terms.version.epoch = cluster->epoch;
    // Derived, so that a sequence which is lost and created again shuffles its codes as before.
    if (wanted.terms.settings.HasKey())
      wanted.terms.code_key = HmacSha256(cluster->As<Cluster>().receipt_key, "code key\n" + name);
    record = co_await context_.checked_store.Create(KeyOf<Sequence>(name), wanted);
  }
  co_await CheckSameSettings(name, record->As<Sequence>(), wanted.created_with);
  // These follow even if it existed, since an earlier attempt may have stopped short of them.
  const RecordPtr tag = context_.checked_store.NewRecord(NameTag());
  co_await WriteIfAbsent(context_.store, KeyOf<NameTag>(name), tag);
  co_await context_.change_feed.Announce(name);
  co_return DescribeSequence(name, record->As<Sequence>());
}

// Null only if `wanted` can be created without repeating an ID that anything here knows of.
Task<RecordPtr> SequenceEditor::ReadExisting(const std::string& name, const Sequence& wanted) {
  const Key key = KeyOf<Sequence>(name);
  const std::optional<Stored> tag = co_await context_.store.Read(KeyOf<NameTag>(name));
  if (tag) co_return co_await context_.checked_store.Require(key);

  const Result<RecordPtr> record = co_await Attempt(context_.checked_store.Read(key));
  const std::optional<std::int64_t> leased = context_.witness.FindForgotten(key);
  if (!record.Is(ErrorCode::kMissing) || !leased) co_return co_await record;
  if (wanted.leased_through >= *leased) co_return nullptr;
  co_return Fail(ErrorCode::kRefused,
                 "an earlier {} leased IDs up to {} at least; give a --start well above that", name, *leased);
}

// Agents may still be using the worker IDs of a lost sequence of this name.
WallTime SequenceEditor::LastClaimedCeiling(const std::string& name) const {
  WallTime last;
  for (const auto& [key, claim] : context_.witness.state().header.claims) {
    if (IsKeyOf<Worker>(key) && SequenceOf(key) == name) last = std::max(last, FromUnixMillis(claim.bound));
  }
  return last;
}

Task<SequenceChanged> SequenceEditor::Change(ChangeSequence request, std::string by) {
  const Author author{by, context_.Clocks().wall};
  co_await context_.gate.Check();
  co_await context_.loader.ReadSequence(request.name);
  const RecordPtr record = co_await context_.checked_store.Update(
      KeyOf<Sequence>(request.name),
      [&](Record& next) { return ApplyChange(next.As<Sequence>(), request, author); });
  const Result<std::int64_t> change = co_await Attempt(context_.change_feed.Announce(request.name));
  if (!change) {
    co_yield Fail(ErrorCode::kUnavailable,
                  "the change is stored, but agents may not hear of it: {}; repeat the command",
                  change.error().message);
  }
  co_return SequenceChanged{DescribeSequence(request.name, record->As<Sequence>()), *change,
                            LatestHolders(request.name, record->As<Sequence>())};
}

std::vector<Holder> SequenceEditor::LatestHolders(const std::string& name, const Sequence& sequence) const {
  const WallTime now = context_.Clocks().wall;
  std::vector<Holder> holders;
  const auto add = [&](const LedgerEntry& entry) {
    if (now - entry.granted_at < kGoneAfter) holders.push_back({entry.agent, entry.instance});
  };
  std::ranges::for_each(sequence.ledger.recent, add);
  for (const WorkerListing& listing : sequence.workers) {
    const RecordPtr copy = context_.cache.Find(WorkerKey(name, listing.slot));
    const Worker* worker = copy ? &copy->As<Worker>() : nullptr;
    if (worker != nullptr && worker->fencing_token && worker->ceiling > now) add(*worker->holder);
  }
  return holders;
}

}  // namespace idlease
