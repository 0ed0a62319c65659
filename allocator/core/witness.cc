#include "allocator/core/witness.h"

#include <algorithm>
#include <tuple>

namespace idlease {
namespace {

bool IsLater(const Progress& a, const Progress& b) {
  return std::tie(a.epoch, a.revision) > std::tie(b.epoch, b.revision);
}

// The later revision of the two, with the higher bound.
Progress Furthest(const Progress& a, const Progress& b) {
  Progress furthest = IsLater(a, b) ? a : b;
  furthest.bound = std::max(a.bound, b.bound);
  return furthest;
}

}  // namespace

bool WentBack(const Record& found, const Progress& evidence, WallTime held_until) {
  const Progress progress = found.progress();
  if (IsLater(evidence, progress)) return true;
  if (std::holds_alternative<Sequence>(found.body)) return evidence.bound > progress.bound;
  if (std::holds_alternative<Cluster>(found.body))
    return evidence.epoch == progress.epoch && evidence.bound > progress.bound;
  // Within an epoch a release lowers a ceiling. A recovery never does.
  return evidence.epoch < progress.epoch && evidence.bound > std::max(progress.bound, UnixMillis(held_until));
}

RecordPtr Witness::Find(std::string_view key) const {
  const auto found = testimony_.records.find(key);
  return found == testimony_.records.end() ? nullptr : found->second;
}

std::vector<std::string> Witness::SequenceNames() const {
  std::vector<std::string> names;
  ForEachSequence([&](const std::string& name, const Sequence&) { names.push_back(name); });
  return names;
}

void Witness::ForEachSequence(const std::function<void(const std::string&, const Sequence&)>& visit) const {
  const RecordMap& records = testimony_.records;
  for (auto it = records.lower_bound(KeyOf<Sequence>("")); it != records.end() && Holds<Sequence>(it->first);
       ++it)
    visit(SequenceOf(it->first), it->second->As<Sequence>());
}

std::optional<Progress> Witness::FindClaim(const Key& key) const {
  const auto found = testimony_.header.claims.find(key);
  return found == testimony_.header.claims.end() ? std::nullopt : std::optional(found->second);
}

WallTime Witness::HeldUntil(std::string_view sequence) const {
  return idlease::HeldUntil(Find(kClusterKey)->As<Cluster>(),
                            Find(KeyOf<Sequence>(sequence))->As<Sequence>());
}

bool Witness::Expects(const Key& key) const {
  const RecordPtr copy = Find(key);
  const std::optional<Progress> claim = FindClaim(key);
  return (copy && !IsWrittenOff(key, copy->progress())) || (claim && !IsWrittenOff(key, *claim));
}

std::optional<Progress> Witness::Contradicts(const Key& key, const Record& found) const {
  const RecordPtr copy = Find(key);
  if (copy && WentBack(found, copy->progress(), HeldFor(key))) return copy->progress();
  const std::optional<Progress> claim = FindClaim(key);
  return claim && WentBack(found, *claim, HeldFor(key)) ? claim : std::nullopt;
}

bool Witness::IsNews(const Key& key, const Progress& progress) const {
  const std::optional<Progress> claim = FindClaim(key);
  if (claim && !IsLater(progress, *claim) && progress.bound <= claim->bound) return false;
  const RecordPtr copy = Find(key);
  if (copy) return WentBack(*copy, progress, HeldFor(key));
  // The grants of a lost sequence are noted, for when it is created again.
  return !IsWrittenOff(key, progress) || !Find(KeyOf<Sequence>(SequenceOf(key)));
}

void Witness::Note(const Key& key, const RecordPtr& record) {
  if (Contradicts(key, *record)) return;
  header_changed_ |= testimony_.header.claims.erase(key) > 0;
  RecordPtr& copy = testimony_.records[key];
  if (copy && !IsLater(record->progress(), copy->progress())) return;
  if (!copy && Holds<Sequence>(key)) ++sequences_;
  copy = record;
  changed_.insert(key);
}

void Witness::NoteClaim(const Key& key, const Progress& progress) {
  testimony_.header.claims[key] = Furthest(progress, FindClaim(key).value_or(progress));
  header_changed_ = true;
}

void Witness::NoteBeat(std::optional<std::int64_t> beat) {
  header_changed_ |= std::exchange(testimony_.header.beat, beat) != beat;
}

void Witness::ForgetOrigin() {
  header_changed_ |= std::exchange(testimony_.header.copied_from, std::nullopt).has_value();
}

Result<void> Witness::Sync() {
  if (changed_.empty() && !header_changed_) return {};
  last_sync_ = disk_.Save(testimony_, changed_);
  if (last_sync_) {
    changed_.clear();
    header_changed_ = false;
  }
  return last_sync_;
}

WallTime Witness::HeldFor(const Key& key) const {
  const RecordPtr cluster = Holds<Worker>(key) ? Find(kClusterKey) : nullptr;
  if (!cluster) return {};
  const RecordPtr sequence = Find(KeyOf<Sequence>(SequenceOf(key)));
  const bool is_current = sequence && sequence->epoch >= cluster->epoch;
  return is_current ? HeldUntil(SequenceOf(key)) : cluster->As<Cluster>().workers_from;
}

bool Witness::IsWrittenOff(const Key& key, const Progress& progress) const {
  const RecordPtr cluster = Find(kClusterKey);
  return Holds<Worker>(key) && cluster && progress.epoch < cluster->epoch &&
         (progress.bound <= UnixMillis(HeldFor(key)) || !Find(KeyOf<Sequence>(SequenceOf(key))));
}

}  // namespace idlease
