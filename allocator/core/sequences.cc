#include "allocator/core/sequences.h"

#include <algorithm>
#include <map>

#include "allocator/core/sequence_rules.h"
#include "common/core/crypto.h"
#include "common/core/names.h"
#include "common/core/text.h"

namespace idlease {

Task<SequenceInfo> Sequences::Create(CreateSequence request, std::string by) {
  const std::string& name = request.name;
  const Author author{by, context_.Clocks().wall};
  co_await CheckSequenceName(name);
  if (FindBuiltIn(name) != nullptr)
    co_yield Fail(Code::kRefused, "{0} is built in, and needs no creating; try `idlease next {0}`", name);
  Sequence wanted = co_await NewSequence(request.settings, context_.config.block_ledger.page_size, author);
  co_await catalog_.Refresh();

  RecordPtr record = co_await ReadExisting(name, wanted);
  if (!record) {
    if (context_.witness.CountSequences() >= kMaxSequences) {
      co_yield Fail(Code::kTooLarge, "a cluster has at most {} sequences", kMaxSequences);
    }
    co_await others_.Check(name, wanted);
    wanted.workers_from = LastClaimedCeiling(name);
    const RecordPtr cluster = context_.witness.Find(kClusterKey);
    wanted.terms.version.epoch = cluster->epoch;
    // Derived, so that a sequence which is lost and created again shuffles its codes as before.
    if (wanted.terms.settings.code() != nullptr)
      wanted.terms.code_key = HmacSha256(cluster->As<Cluster>().receipt_key, "code key\n" + name);
    record = co_await context_.records.Create(KeyOf<Sequence>(name), wanted);
  }
  co_await CheckSameSettings(name, record->As<Sequence>(), wanted.created_with);
  // These follow even if it existed, since an earlier attempt may have stopped short of them.
  const RecordPtr tag = context_.records.Stamp(NameTag());
  co_await WriteIfAbsent(context_.store, KeyOf<NameTag>(name), tag);
  co_await catalog_.Announce(name);
  co_return DescribeSequence(name, record->As<Sequence>());
}

// Null only if `wanted` can be created without repeating an ID that anything here knows of.
Task<RecordPtr> Sequences::ReadExisting(const std::string& name, const Sequence& wanted) {
  const Key key = KeyOf<Sequence>(name);
  const std::optional<Stored> tag = co_await context_.store.Read(KeyOf<NameTag>(name));
  if (tag) co_return co_await context_.records.Require(key);

  const Result<RecordPtr> record = co_await Attempt(context_.records.Read(key));
  const std::optional<Progress> claim = context_.witness.FindClaim(key);
  const bool lost_in_recovery = record.Is(Code::kMissing) && !context_.witness.Find(key) && claim &&
                                claim->epoch < context_.witness.Find(kClusterKey)->epoch;
  if (!lost_in_recovery) co_return co_await record;
  if (wanted.leased_through >= claim->bound) co_return nullptr;
  co_return Fail(Code::kRefused, "an earlier {} leased IDs up to {} at least; give a --start well above that",
                 name, claim->bound);
}

// Agents may still be using the worker IDs of a lost sequence of this name.
WallTime Sequences::LastClaimedCeiling(const std::string& name) const {
  WallTime last;
  for (const auto& [key, claim] : context_.witness.testimony().header.claims) {
    if (Holds<Worker>(key) && SequenceOf(key) == name) last = std::max(last, FromUnixMillis(claim.bound));
  }
  return last;
}

Task<SequenceChanged> Sequences::Change(ChangeSequence request, std::string by) {
  const Author author{by, context_.Clocks().wall};
  co_await context_.gate.Check();
  co_await catalog_.ReadSequence(request.name);
  const RecordPtr record = co_await context_.records.Update(KeyOf<Sequence>(request.name), [&](Record& next) {
    return ApplyChange(next.As<Sequence>(), request, author);
  });
  const Result<std::int64_t> change = co_await Attempt(catalog_.Announce(request.name));
  if (!change) {
    co_yield Fail(Code::kUnavailable,
                  "the change is stored, but agents may not hear of it: {}; repeat the command",
                  change.error().message);
  }
  co_return SequenceChanged{DescribeSequence(request.name, record->As<Sequence>()), *change,
                            LatestHolders(request.name, record->As<Sequence>())};
}

std::vector<Holder> Sequences::LatestHolders(const std::string& name, const Sequence& sequence) const {
  const WallTime now = context_.Clocks().wall;
  std::vector<Holder> holders;
  const auto add = [&](const LedgerEntry& entry) {
    if (now - entry.granted_at < kGoneAfter) holders.push_back({entry.agent, entry.instance});
  };
  std::ranges::for_each(sequence.ledger.recent, add);
  for (const Listing& listing : sequence.workers) {
    const RecordPtr copy = context_.witness.Find(WorkerKey(name, listing.slot));
    const Worker* worker = copy ? &copy->As<Worker>() : nullptr;
    if (worker != nullptr && worker->token && worker->ceiling > now) add(*worker->holder);
  }
  return holders;
}

Task<SequenceInfo> Sequences::Show(ShowSequence request) {
  const RecordPtr record = co_await catalog_.ReadSequence(request.name);
  co_return DescribeSequence(request.name, record->As<Sequence>());
}

Task<Decoded> Sequences::Explain(Decode request) {
  if (const BuiltInKind* kind = FindBuiltIn(request.sequence)) co_return co_await DecodeId(*kind, request.id);
  const RecordPtr record = co_await catalog_.ReadSequence(request.sequence);
  co_return co_await DecodeId(record->As<Sequence>().terms, request.id);
}

Task<SequenceList> Sequences::List(TokenInfo token) {
  const RecordMap records = co_await catalog_.ReadSequences();
  SequenceList list;
  for (const auto& [key, record] : records) {
    if (token.Covers(SequenceOf(key)))
      list.sequences.push_back(DescribeSequence(SequenceOf(key), record->As<Sequence>()));
  }
  co_return list;
}

Task<EventList> Sequences::Events(ListEvents request, TokenInfo token) {
  const RecordPtr cluster = co_await context_.records.Require(kClusterKey);
  const RecordMap records = co_await catalog_.ReadSequences(request.sequence);
  std::multimap<WallTime, Event> events;
  if (!token.sequences) {
    for (const Event& event : cluster->As<Cluster>().events) events.emplace(event.at, event);
  }
  if (const std::optional<Freeze>& freeze = cluster->freeze) {
    events.emplace(freeze->at, Event{freeze->at, "allocator", {}, "freeze", freeze->reason});
  }
  for (const auto& [key, record] : records) {
    for (const Event& event : record->As<Sequence>().events)
      events.emplace(event.at, event)->second.sequence = SequenceOf(key);
  }
  EventList list;
  for (auto& [at, event] : events) list.events.push_back(std::move(event));
  co_return list;
}

}  // namespace idlease
