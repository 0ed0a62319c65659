#pragma once

#include <deque>
#include <functional>

#include "common/base/limits.h"
#include "common/base/result.h"
#include "common/io/event_loop.h"

namespace idlease {

// What one group of an HTTP server's callers may use together: memory for bodies and replies, and turns at
// being handled. A group that uses up its own leaves the others' alone.
class HttpQuota {
 public:
  struct Limits {
    // Once the others hold this much, a large message is refused. A small one has twice the room, so that
    // large ones cannot crowd it out.
    std::size_t bytes;
    std::size_t turns;
  };

  // One request's memory, which it gives back when it ends. The quota must outlive it.
  class Claim {
   public:
    explicit Claim(HttpQuota& quota) : quota_(quota) {}
    Claim(const Claim&) = delete;
    ~Claim() { quota_.held_bytes_ -= bytes_; }

    // Makes the claim `bytes` in all, or nothing if it fails.
    Result<void> Cover(std::size_t bytes);

   private:
    HttpQuota& quota_;
    std::size_t bytes_ = 0;
  };

  HttpQuota(EventLoop& loop, Limits limits) : loop_(loop), limits_(limits) {}

  // Calls `start` now if a turn is free, and otherwise in the order of arrival. EndTurn must follow it.
  void AwaitTurn(std::function<void()> start);
  void EndTurn();
  void DropWaiting() { waiting_.clear(); }

 private:
  static constexpr std::size_t kSmallBytes = 64 * kKiB;  // An exchange on a hundred sequences.

  EventLoop& loop_;
  Limits limits_;
  std::size_t held_bytes_ = 0;
  std::size_t turns_ = 0;
  std::deque<std::function<void()>> waiting_;
};

}  // namespace idlease
