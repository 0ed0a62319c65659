#pragma once

#include <cstdint>
#include <string>

#include "agent/core/budget.h"

namespace idlease {

// The commands between MULTI and EXEC, as they came.
class Transaction {
 public:
  Result<void> Add(std::string_view frame, Budget& budget) {
    const std::size_t bytes = frames_.size() + frame.size();
    if (bytes > kMaxTransactionBytes) {
      return Fail(ErrorCode::kThrottled,
                  "a transaction has at most {} MiB of commands; use a plain pipeline, or LPOP with a count",
                  kMaxTransactionBytes / kMiB);
    }
    TRY(share_.Cover(budget, bytes));
    frames_ += frame;
    ++size_;
    return {};
  }

  // After a command that could not be queued, none may run.
  void Spoil(std::string cause) {
    if (!spoiled_by_) spoiled_by_ = std::move(cause);
  }
  const std::optional<std::string>& spoiled_by() const { return spoiled_by_; }

  std::string_view frames() const { return frames_; }
  std::int64_t size() const { return size_; }

 private:
  std::string frames_;
  std::int64_t size_ = 0;
  Budget::Share share_;
  std::optional<std::string> spoiled_by_;
};

}  // namespace idlease
