#include "agent/core/supply/block_pool.h"

#include <algorithm>

#include "common/base/text.h"

namespace idlease {

bool BlockPool::Accept(const BlockLease& lease) {
  if (lease.first <= accepted_through_ || lease.last < lease.first) return false;
  const std::int64_t count = std::min((lease.last - lease.first) / step_, kInt64Max - held_ - 1) + 1;
  if (!runs_.empty() && lease.first - runs_.back().Last() == step_) {
    runs_.back().count += count;
  } else {
    runs_.push_back({lease.first, count, step_});
  }
  held_ += count;
  accepted_through_ = lease.last;
  return true;
}

void BlockPool::DropBelow(std::int64_t floor) {
  while (held_ > 0 && runs_.front().first < floor) Take((floor - 1 - runs_.front().first) / step_ + 1);
}

void BlockPool::DropAll() {
  runs_.clear();
  held_ = 0;
}

Run BlockPool::Take(std::int64_t most) {
  CHECK(held_ > 0);
  Run& front = runs_.front();
  const Run run{front.first, std::min(most, front.count), step_};
  held_ -= run.count;
  if (run.count == front.count) {
    runs_.erase(runs_.begin());
  } else {
    front.first += run.count * step_;
    front.count -= run.count;
  }
  return run;
}

bool BlockPool::SkipToRunOf(std::int64_t count) {
  const auto found = std::ranges::find_if(runs_, [&](const Run& run) { return run.count >= count; });
  if (found == runs_.end()) return false;
  if (found != runs_.begin()) DropBelow(found->first);
  return true;
}

}  // namespace idlease
