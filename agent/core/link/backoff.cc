#include "agent/core/link/backoff.h"

#include <algorithm>

#include "common/base/limits.h"

namespace idlease {

void Backoff::NoteFailure(Failure error, BootTime sent_at, BootTime now, std::size_t allocators,
                          Random& random) {
  // Keep an allocator's own reason, which says more than another's silence.
  const bool starts_round = failures_ % allocators == 0;
  if (starts_round || error.code != ErrorCode::kUnreachable) error_ = std::move(error);
  since_ = std::min(since_, sent_at);
  retry_at_ = now;
  if (++failures_ % allocators != 0) return;
  pause_ = std::clamp(2 * pause_, kMinBackoff, kMaxBackoff);
  retry_at_ += Duration(random.Between(pause_.count() / 2, pause_.count()));
}

}  // namespace idlease
