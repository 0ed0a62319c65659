#include "agent/core/supply/filter_cache.h"

namespace idlease {

std::shared_ptr<const FilterLoad> FilterCache::Need(const std::string& hash) {
  std::erase_if(loads_, [](const auto& load) { return load.second.expired(); });
  std::shared_ptr<FilterLoad> load = loads_[hash].lock();
  if (!load) loads_[hash] = load = std::make_shared<FilterLoad>();
  return load;
}

std::vector<std::string> FilterCache::Missing() const {
  std::vector<std::string> hashes;
  for (const auto& [hash, weak] : loads_) {
    if (const auto load = weak.lock(); load && !load->filter) hashes.push_back(hash);
  }
  return hashes;
}

void FilterCache::Put(const std::string& hash, Result<TakenFilter> filter) {
  if (const auto load = loads_[hash].lock())
    *load = filter ? FilterLoad{.filter = *std::move(filter)} : FilterLoad{.error = filter.error()};
}

std::optional<Failure> FilterCache::Alarm() const {
  for (const auto& [hash, weak] : loads_) {
    if (const auto load = weak.lock(); load && load->error) return load->error;
  }
  return std::nullopt;
}

}  // namespace idlease
