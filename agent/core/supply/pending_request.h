#pragma once

#include "agent/core/entropy.h"
#include "common/api/exchange.h"
#include "common/base/text.h"

namespace idlease {

// The request for a supply's next lease. Every try has the same ID, until one of them brings that lease.
class PendingRequest {
 public:
  RequestId Try(const Entropy& entropy) {
    if (nonce_) return {*nonce_, true};
    return {nonce_.emplace(RandomValue<std::int64_t>(entropy) & kInt64Max), false};
  }

  // Call it before using the lease, or the same one could come again.
  void End() { nonce_.reset(); }

 private:
  std::optional<std::int64_t> nonce_;
};

}  // namespace idlease
