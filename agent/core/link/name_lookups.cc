#include "agent/core/link/name_lookups.h"

#include <algorithm>

#include "common/base/limits.h"
#include "common/base/names.h"
#include "common/base/text.h"

namespace idlease {

bool NameLookups::RulesOut(std::string_view name, BootTime received_at) const {
  if (!CheckSequenceName(name)) return true;
  return received_at <= good_until_ && !std::ranges::binary_search(names_, name, std::less<>());
}

void NameLookups::LookUp(std::string_view name) {
  // The other half of an exchange stays free for leases. A caller that is left out asks again.
  if (lookups_.size() < kMaxAsks / 2) lookups_.emplace(name);
}

void NameLookups::Learn(std::vector<std::string> names, BootTime sent_at) {
  names_ = std::move(names);
  std::ranges::sort(names_);
  // A sequence can be used the moment that it is created, unless unknown names are flooding in.
  misses_ = sent_at - 2 * kLookupPause > good_until_ ? 1 : std::min(misses_ + 1, kLookupBurst);
  good_until_ = sent_at + (misses_ == kLookupBurst ? kLookupPause : 0ms);
}

}  // namespace idlease
