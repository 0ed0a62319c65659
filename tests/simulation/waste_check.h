#pragma once

#include <map>
#include <string>

#include "allocator/core/store/record.h"
#include "tests/simulation/checker.h"

namespace idlease::sim {

// P7. Holds what the store has leased to each agent against what that agent has served and holds. The rest is
// lost, and may be one lease for each stall, besides the one that is on its way.
class WasteCheck {
 public:
  explicit WasteCheck(Checker& checker) : checker_(checker) {}

  void NoteWrite(const Key& key, const Record& before, const Record& after);
  void Check(const Exchange& exchange);

  // For IDs that a caller made the agent skip.
  void ExcuseIds(const std::string& instance, const std::string& sequence, std::int64_t ids);
  // For what no retry is promised to survive: a store that went back, or a network that repeats a message.
  void ExcuseOneLease(const std::string& instance);
  void ExcuseOneLeaseEach();
  // For an agent with a clone, since the store cannot tell the two apart.
  void ExcuseAll(const std::string& instance) { agents_[instance].cloned = true; }

 private:
  struct Balance {
    std::int64_t leased = 0;
    std::int64_t largest_lease = 0;
    std::int64_t excused_ids = 0;
    std::int64_t excused_leases = 1;
    TermsVersion version;
    std::optional<std::string> asked_after;  // The receipt that its last ask showed.
    bool stalled = false;
  };
  struct Books {
    std::map<std::string, Balance> sequences;
    std::int64_t excused_leases = 0;
    bool cloned = false;
  };

  Checker& checker_;
  std::map<std::string, Books> agents_;  // By instance.
};

}  // namespace idlease::sim
