#pragma once

#include <deque>

#include "agent/core/entropy.h"
#include "common/api/exchange.h"
#include "common/base/text.h"

namespace idlease {

// The messages that an agent has sent. If an allocator has heard any other from it, it has a clone.
class MessageLog {
 public:
  MessageId Next(const Entropy& entropy) {
    if (nonces_.size() == kRememberedMessages) nonces_.pop_front();
    return {++serial_, nonces_.emplace_back(RandomValue<std::int64_t>(entropy) & kInt64Max)};
  }

  // False too if the message is too old to tell.
  bool IsAnothers(const MessageId& id) const {
    if (id.serial > serial_) return true;
    return id.serial > serial_ - std::ssize(nonces_) && nonces_.end()[id.serial - serial_ - 1] != id.nonce;
  }

 private:
  std::int64_t serial_ = 0;
  std::deque<std::int64_t> nonces_;  // Those of the latest messages.
};

}  // namespace idlease
