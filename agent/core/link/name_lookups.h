#pragma once

#include <set>
#include <string>
#include <vector>

#include "common/base/time.h"

namespace idlease {

// Finds out whether names are sequences. It remembers the names that exist, not those that do not, so no
// flood of unknown names can grow it.
class NameLookups {
 public:
  // Whether a request that arrived at `received_at` is for a name that no sequence has.
  bool RulesOut(std::string_view name, BootTime received_at) const;

  void LookUp(std::string_view name);
  bool HasLookups() const { return !lookups_.empty(); }
  std::set<std::string, std::less<>> TakeLookups() { return std::exchange(lookups_, {}); }

  // Takes every sequence's name, from the reply to a lookup that was sent at `sent_at` and found nothing.
  void Learn(std::vector<std::string> names, BootTime sent_at);

 private:
  std::set<std::string, std::less<>> lookups_;
  std::vector<std::string> names_;  // Sorted.
  BootTime good_until_ = BootTime::min();
  int misses_ = 0;
};

}  // namespace idlease
