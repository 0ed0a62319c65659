#include "allocator/core/rollback/witness.h"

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
  const auto found = state_.records.find(key);
  return found == state_.records.end() ? nullptr : found->second;
}

std::optional<Progress> Witness::FindClaim(const Key& key) const {
  const auto found = state_.header.claims.find(key);
  return found == state_.header.claims.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::int64_t> Witness::FindForgotten(const Key& key) const {
  const std::optional<Progress> claim = FindClaim(key);
  if (!IsKeyOf<Sequence>(key) || Find(key) || !claim || claim->epoch >= Find(kClusterKey)->epoch)
    return std::nullopt;
  return claim->bound;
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
  // The leases of a lost sequence are noted, for when it is created again.
  return !IsWrittenOff(key, progress) || !Find(KeyOf<Sequence>(SequenceOf(key)));
}

bool Witness::Note(const Key& key, const RecordPtr& record) {
  if (Contradicts(key, *record)) return false;
  header_changed_ |= state_.header.claims.erase(key) > 0;
  RecordPtr& copy = state_.records[key];
  if (copy && !IsLater(record->progress(), copy->progress())) return false;
  copy = record;
  changed_.insert(key);
  return true;
}

void Witness::NoteClaim(const Key& key, const Progress& progress) {
  state_.header.claims[key] = Furthest(progress, FindClaim(key).value_or(progress));
  header_changed_ = true;
}

void Witness::NoteHeartbeat(std::optional<std::int64_t> heartbeat) {
  header_changed_ |= std::exchange(state_.header.heartbeat, heartbeat) != heartbeat;
}

void Witness::ForgetOrigin() {
  header_changed_ |= std::exchange(state_.header.copied_from, std::nullopt).has_value();
}

Result<void> Witness::Sync() {
  if (changed_.empty() && !header_changed_) return {};
  last_sync_ = disk_.Save(state_, changed_);
  if (last_sync_) {
    changed_.clear();
    header_changed_ = false;
  }
  return last_sync_;
}

WallTime Witness::HeldFor(const Key& key) const {
  const RecordPtr cluster = IsKeyOf<Worker>(key) ? Find(kClusterKey) : nullptr;
  if (!cluster) return {};
  const RecordPtr sequence = Find(KeyOf<Sequence>(SequenceOf(key)));
  const bool is_current = sequence && sequence->epoch >= cluster->epoch;
  return is_current ? HeldUntil(cluster->As<Cluster>(), sequence->As<Sequence>())
                    : cluster->As<Cluster>().workers_from;
}

bool Witness::IsWrittenOff(const Key& key, const Progress& progress) const {
  const RecordPtr cluster = Find(kClusterKey);
  return IsKeyOf<Worker>(key) && cluster && progress.epoch < cluster->epoch &&
         (progress.bound <= UnixMillis(HeldFor(key)) || !Find(KeyOf<Sequence>(SequenceOf(key))));
}

}  // namespace idlease
