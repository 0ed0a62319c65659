#include "allocator/shell/http/http_quota.h"

namespace idlease {

Result<void> HttpQuota::Claim::Cover(std::size_t bytes) {
  quota_.held_bytes_ -= std::exchange(bytes_, 0);
  const std::size_t room_factor = bytes <= kSmallBytes ? 2 : 1;
  if (quota_.held_bytes_ / room_factor >= quota_.limits_.bytes) {
    return Fail(ErrorCode::kUnavailable,
                "the server holds {} MiB of unfinished requests and unread replies for callers of this role, "
                "which is its limit; try again shortly",
                quota_.held_bytes_ / kMiB);
  }
  quota_.held_bytes_ += bytes_ = bytes;
  return {};
}

void HttpQuota::AwaitTurn(std::function<void()> start) {
  if (turns_ == limits_.turns) return waiting_.push_back(std::move(start));
  ++turns_;
  start();
}

void HttpQuota::EndTurn() {
  if (waiting_.empty()) {
    --turns_;
    return;
  }
  loop_.Post(std::move(waiting_.front()));  // It inherits the turn.
  waiting_.pop_front();
}

}  // namespace idlease
