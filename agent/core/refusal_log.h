#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "common/base/limits.h"

namespace idlease {

// The sequences whose callers were last refused through no fault of their own, each with its latest refusal.
class RefusalLog {
 public:
  struct Refusal {
    std::string sequence;
    Failure error;
    BootTime at;
  };

  void Note(const std::string& sequence, const Failure& error, BootTime now) {
    if (error.code != ErrorCode::kUnavailable && error.code != ErrorCode::kExhausted &&
        error.code != ErrorCode::kPaused)
      return;
    auto place = std::ranges::find(refusals_, sequence, &Refusal::sequence);
    if (place == refusals_.end()) {
      place = refusals_.size() < kMaxRememberedRefusals
                  ? refusals_.emplace(refusals_.end())
                  : std::ranges::min_element(refusals_, {}, &Refusal::at);
      place->sequence = sequence;
    }
    place->error = error;
    place->at = now;
  }

  std::vector<const Refusal*> Recent(BootTime now) const {
    std::vector<const Refusal*> recent;
    for (const Refusal& refusal : refusals_) {
      if (now - refusal.at < kRefusalMemory) recent.push_back(&refusal);
    }
    return recent;
  }

 private:
  std::vector<Refusal> refusals_;
};

}  // namespace idlease
