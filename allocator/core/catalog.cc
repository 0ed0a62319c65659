#include "allocator/core/catalog.h"

#include <algorithm>
#include <array>

#include "common/core/names.h"
#include "common/core/text.h"

namespace idlease {

Task<std::set<Key>> ListSequenceKeys(Store& store) {
  static constexpr std::array kDirectories{Sequence::kDirectory, NameTag::kDirectory};
  std::set<Key> keys;
  for (const std::string_view directory : kDirectories) {
    const std::vector<std::string> names = co_await store.List(directory);
    for (const std::string& name : names) keys.insert(KeyOf<Sequence>(name));
  }
  co_return keys;
}

std::set<Key> ListedWorkerKeys(const RecordMap& records) {
  std::set<Key> keys;
  for (const auto& [key, record] : records) {
    if (!Holds<Sequence>(key)) continue;
    for (const Listing& listing : record->As<Sequence>().workers)
      keys.insert(WorkerKey(SequenceOf(key), listing.slot));
  }
  return keys;
}

Task<RecordPtr> Catalog::ReadSequence(std::string name) {
  co_await CheckSequenceName(name);
  const Key key = KeyOf<Sequence>(name);
  RecordPtr record = co_await context_.records.Read(key);
  if (record) co_return record;
  if (context_.records.alarms().contains(key)) co_yield context_.records.alarms().at(key);
  co_return NoSuchSequence(name);
}

Task<RecordMap> Catalog::ReadSequences(std::optional<std::string> only) {
  if (only) {
    const RecordPtr record = co_await ReadSequence(*only);
    co_return RecordMap{{KeyOf<Sequence>(*only), record}};
  }
  std::set<Key> keys = co_await ListSequenceKeys(context_.store);
  co_return co_await ReadEach(std::move(keys), true);
}

Task<RecordMap> Catalog::ReadWorkers(const RecordMap& sequences) {
  return ReadEach(ListedWorkerKeys(sequences), true);
}

Task<> Catalog::ReadEverything(RecordPtr cluster) {
  context_.records.ClearAlarms();
  RecordMap read = co_await ReadSequences();
  read.merge(co_await ReadWorkers(read));

  std::set<Key> unread;
  const Testimony& testimony = context_.witness.testimony();
  for (const auto& [key, copy] : testimony.records) unread.insert(key);
  for (const auto& [key, claim] : testimony.header.claims) unread.insert(key);
  std::erase_if(unread, [&](const Key& key) { return read.contains(key) || key == kClusterKey; });
  co_await ReadEach(std::move(unread), false);
  changes_ = cluster->As<Cluster>().changes;
}

Task<> Catalog::Refresh() {
  const Future<> done = awaiting_refresh_.emplace_back();
  if (!std::exchange(refreshing_, true)) tasks_.Start(ServeRefreshes());
  co_return co_await done.Wait();
}

Task<RecordMap> Catalog::Sweep() {
  std::set<Key> keys;
  const RecordMap& copies = context_.witness.testimony().records;
  auto next = copies.upper_bound(std::max(swept_through_, kClusterKey));
  for (; next != copies.end() && keys.size() < kRecordsPerSweep; ++next) keys.insert(next->first);
  swept_through_ = next == copies.end() ? "" : *keys.rbegin();
  for (const auto& [key, alarm] : context_.records.alarms()) {
    if (keys.size() < 2 * kRecordsPerSweep) keys.insert(key);
  }
  return ReadEach(std::move(keys), false);
}

Task<std::int64_t> Catalog::Announce(std::string name, Edit edit) {
  const auto announce = [&](Cluster& cluster) -> Result<std::int64_t> {
    TRY(context_.gate.Check());
    if (edit) TRY(edit(cluster));
    Remember(cluster.recent_changes, name, kMaxRecentChanges);
    return ++cluster.changes;
  };
  const auto announced = co_await context_.records.Commit<std::int64_t, Cluster>(kClusterKey, announce);
  if (announced.value == changes_ + 1) {
    changes_ = announced.value;  // This allocator made the only change that it had not seen.
  } else {
    co_await Refresh();
  }
  co_return announced.value;
}

Task<RecordMap> Catalog::ReadEach(std::set<Key> keys, bool required) {
  Records& records = context_.records;
  RecordMap found;
  co_await ForEach(keys, [&](const Key& key) -> Task<> {
    Task<RecordPtr> read = required ? records.Require(key) : records.Read(key);
    const Result<RecordPtr> record = co_await Attempt(std::move(read));
    if (!record && !record.Is(Code::kMissing) && !record.Is(Code::kDamaged)) co_yield record.error();
    if (record && *record) found[key] = *record;
  });
  co_return found;
}

Task<> Catalog::ServeRefreshes() {
  while (!awaiting_refresh_.empty()) {
    const std::vector<Future<>> served = std::exchange(awaiting_refresh_, {});
    const Result<void> result = co_await Attempt(CatchUp());
    for (const Future<>& done : served) done.Set(result);
  }
  refreshing_ = false;
}

Task<> Catalog::CatchUp() {
  const RecordPtr record = co_await context_.records.Require(kClusterKey);
  co_await context_.gate.Check();
  const Cluster& cluster = record->As<Cluster>();
  const std::int64_t missed = cluster.changes - changes_;
  if (missed <= 0) co_return;
  if (missed > std::ssize(cluster.recent_changes)) {
    co_await ReadSequences();
  } else {
    std::set<Key> keys;
    std::ranges::transform(cluster.recent_changes.end() - missed, cluster.recent_changes.end(),
                           std::inserter(keys, keys.end()), KeyOf<Sequence>);
    keys.erase(KeyOf<Sequence>(""));
    co_await ReadEach(std::move(keys), true);
  }
  changes_ = std::max(changes_, cluster.changes);
}

}  // namespace idlease
