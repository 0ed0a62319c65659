#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <utility>

namespace idlease::test {

// Many IDs, kept as runs of consecutive ones.
class IdSet {
 public:
  void Add(std::int64_t id) { AddRun(id, 1); }

  void AddRun(std::int64_t first, std::int64_t count) {
    if (!runs_.empty() && runs_.back().second == first - 1) {
      runs_.back().second += count;
    } else {
      runs_.emplace_back(first, first + (count - 1));
    }
    size_ += count;
  }

  void Add(const IdSet& other) {
    runs_.insert(runs_.end(), other.runs_.begin(), other.runs_.end());
    size_ += other.size_;
  }

  std::int64_t size() const { return size_; }

  bool HasAnyOf(std::int64_t first, std::int64_t last) const {
    return std::ranges::any_of(runs_,
                               [&](const auto& run) { return run.first <= last && run.second >= first; });
  }

  std::int64_t CountDuplicates() {
    std::ranges::sort(runs_);
    std::int64_t duplicates = 0;
    std::int64_t seen_through = -1;
    for (const auto& [first, last] : runs_) {
      if (first <= seen_through) duplicates += std::min(last, seen_through) - first + 1;
      seen_through = std::max(seen_through, last);
    }
    return duplicates;
  }

 private:
  std::deque<std::pair<std::int64_t, std::int64_t>> runs_;
  std::int64_t size_ = 0;
};

}  // namespace idlease::test
