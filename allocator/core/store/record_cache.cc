#include "allocator/core/store/record_cache.h"

namespace idlease {

RecordPtr RecordCache::Find(std::string_view key) const {
  const auto found = records_.find(key);
  return found == records_.end() ? nullptr : found->second;
}

std::vector<std::string> RecordCache::SequenceNames() const {
  std::vector<std::string> names;
  ForEachSequence([&](const std::string& name, const Sequence&) { names.push_back(name); });
  return names;
}

void RecordCache::ForEachSequence(
    const std::function<void(const std::string&, const Sequence&)>& visit) const {
  for (auto it = records_.lower_bound(KeyOf<Sequence>(""));
       it != records_.end() && IsKeyOf<Sequence>(it->first); ++it)
    visit(SequenceOf(it->first), it->second->As<Sequence>());
}

WallTime RecordCache::HeldUntil(std::string_view sequence) const {
  return idlease::HeldUntil(Find(kClusterKey)->As<Cluster>(),
                            Find(KeyOf<Sequence>(sequence))->As<Sequence>());
}

void RecordCache::Put(const Key& key, const RecordPtr& record) {
  const bool is_new = records_.insert_or_assign(key, record).second;
  if (is_new && IsKeyOf<Sequence>(key)) ++sequences_;
}

}  // namespace idlease
