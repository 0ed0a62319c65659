#include <algorithm>
#include <array>

#include "allocator/core/context.h"
#include "common/base/names.h"
#include "common/base/text.h"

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
    if (!IsKeyOf<Sequence>(key)) continue;
    for (const WorkerListing& listing : record->As<Sequence>().workers)
      keys.insert(WorkerKey(SequenceOf(key), listing.slot));
  }
  return keys;
}

Task<RecordPtr> RecordLoader::ReadSequence(std::string name) {
  co_await CheckSequenceName(name);
  const Key key = KeyOf<Sequence>(name);
  RecordPtr record = co_await checked_store_.Read(key);
  if (record) co_return record;
  if (detector_.alarms().contains(key)) co_yield detector_.alarms().at(key);
  co_return NoSuchSequence(name);
}

Task<RecordMap> RecordLoader::ReadSequences(std::optional<std::string> only) {
  if (only) {
    const RecordPtr record = co_await ReadSequence(*only);
    co_return RecordMap{{KeyOf<Sequence>(*only), record}};
  }
  std::set<Key> keys = co_await ListSequenceKeys(store_);
  co_return co_await ReadEach(std::move(keys), true);
}

Task<RecordMap> RecordLoader::ReadWorkers(const RecordMap& sequences) {
  return ReadEach(ListedWorkerKeys(sequences), true);
}

Task<> RecordLoader::ReadEverything() {
  detector_.ClearAlarms();
  RecordMap read = co_await ReadSequences();
  read.merge(co_await ReadWorkers(read));

  std::set<Key> unread;
  const WitnessState& state = witness_.state();
  for (const auto& [key, copy] : state.records) unread.insert(key);
  for (const auto& [key, claim] : state.header.claims) unread.insert(key);
  std::erase_if(unread, [&](const Key& key) { return read.contains(key) || key == kClusterKey; });
  co_await ReadEach(std::move(unread), false);
}

Task<RecordMap> RecordLoader::Sweep() {
  std::set<Key> keys;
  const RecordMap& copies = witness_.state().records;
  auto next = copies.upper_bound(std::max(swept_through_, kClusterKey));
  for (; next != copies.end() && keys.size() < kRecordsPerSweep; ++next) keys.insert(next->first);
  swept_through_ = next == copies.end() ? "" : *keys.rbegin();
  for (const auto& [key, alarm] : detector_.alarms()) {
    if (keys.size() < 2 * kRecordsPerSweep) keys.insert(key);
  }
  return ReadEach(std::move(keys), false);
}

Task<RecordMap> RecordLoader::ReadEach(std::set<Key> keys, bool required) {
  RecordMap found;
  co_await ForEach(keys, [&](const Key& key) -> Task<> {
    Task<RecordPtr> read = required ? checked_store_.Require(key) : checked_store_.Read(key);
    const Result<RecordPtr> record = co_await Attempt(std::move(read));
    if (!record && !record.Is(ErrorCode::kMissing) && !record.Is(ErrorCode::kDamaged))
      co_yield record.error();
    if (record && *record) found[key] = *record;
  });
  co_return found;
}

}  // namespace idlease
