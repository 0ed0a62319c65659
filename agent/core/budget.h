#pragma once

#include <cstddef>
#include <utility>

#include "common/base/limits.h"

namespace idlease {

// Memory that callers can make the agent hold on their behalf. It must outlive its shares.
class Budget {
 public:
  // One holder's part, which it gives back when it ends.
  class Share {
   public:
    Share() = default;
    Share(Share&& other) noexcept : budget_(other.budget_), bytes_(std::exchange(other.bytes_, 0)) {}
    ~Share() { Release(); }

    // Makes the share `bytes` in all.
    Result<void> Cover(Budget& budget, std::size_t bytes) {
      if (bytes <= kMaxFrameBytes) return {};
      if (budget.held_ - bytes_ + bytes > kMaxTotalHeldBytes) {
        return Fail(ErrorCode::kThrottled,
                    "the agent holds its limit of {} MiB for unsent text IDs and open transactions; ask for "
                    "fewer at once",
                    kMaxTotalHeldBytes / kMiB);
      }
      Release();
      budget_ = &budget;
      budget.held_ += bytes_ = bytes;
      return {};
    }

    void Release() {
      if (bytes_ > 0) budget_->held_ -= std::exchange(bytes_, 0);
    }
    bool IsEmpty() const { return bytes_ == 0; }

   private:
    Budget* budget_ = nullptr;
    std::size_t bytes_ = 0;
  };

 private:
  std::size_t held_ = 0;
};

}  // namespace idlease
