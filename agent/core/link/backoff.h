#pragma once

#include <optional>

#include "common/base/random.h"
#include "common/base/time.h"

namespace idlease {

// A run of failures: why, since when, and when to try again.
class Backoff {
 public:
  // Each of `allocators` is tried at once; the pause comes after each round of them, and grows.
  void NoteFailure(Failure error, BootTime sent_at, BootTime now, std::size_t allocators, Random& random);
  void Clear() { *this = {}; }

  const std::optional<Failure>& error() const { return error_; }
  BootTime since() const { return since_; }
  BootTime retry_at() const { return retry_at_; }

 private:
  std::optional<Failure> error_;
  BootTime since_ = kNever;
  BootTime retry_at_;
  std::size_t failures_ = 0;
  Duration pause_{};
};

}  // namespace idlease
