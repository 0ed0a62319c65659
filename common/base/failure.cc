#include "common/base/failure.h"

#include <utility>

namespace idlease {

ErrorDescription Describe(ErrorCode code) {
  // No prefix is ERR: phpredis turns that one into `false` instead of throwing.
  switch (code) {
      // clang-format off
    // NOLINTBEGIN(bugprone-branch-clone): this is a table.
    case ErrorCode::kInvalid:      return {"BADREQUEST",  400, 2};  // A malformed flag, setting or message.
    case ErrorCode::kBadCount:     return {"BADCOUNT",    400, 2};
    case ErrorCode::kWide:         return {"WIDE",        400, 1};  // A client could round the integer.
    case ErrorCode::kTooLarge:     return {"THROTTLED",   413, 1};  // Past a limit in limits.h.
    case ErrorCode::kNotFound:     return {"NOSEQ",       404, 1};  // No such path.
    case ErrorCode::kNoSequence:   return {"NOSEQ",       404, 1};
    case ErrorCode::kRefused:      return {"UNAVAILABLE", 409, 1};  // Well formed, but against a rule.
    case ErrorCode::kExhausted:    return {"EXHAUSTED",   410, 1};
    case ErrorCode::kPaused:       return {"PAUSED",      503, 1};
    case ErrorCode::kRetired:      return {"NOSEQ",       410, 1};
    case ErrorCode::kUnauthorized: return {"NOAUTH",      401, 1};  // An unknown token or password.
    case ErrorCode::kForbidden:    return {"NOPERM",      403, 1};  // A known caller without the right.
    case ErrorCode::kUnavailable:  return {"UNAVAILABLE", 503, 1};  // Expected to pass unaided.
    case ErrorCode::kUnreachable:  return {"UNAVAILABLE", 503, 3};  // The peer did not answer.
    case ErrorCode::kClockSkew:    return {"UNAVAILABLE", 503, 1};
    case ErrorCode::kNoWorker:     return {"UNAVAILABLE", 503, 1};  // No worker ID is free.
    case ErrorCode::kLeaseLost:    return {"UNAVAILABLE", 409, 1};  // The worker ID's fencing token has changed.
    case ErrorCode::kFrozen:       return {"UNAVAILABLE", 503, 1};  // Leasing waits for an operator.
    case ErrorCode::kMissing:      return {"UNAVAILABLE", 503, 1};  // A record that must exist does not.
    case ErrorCode::kDamaged:      return {"UNAVAILABLE", 500, 1};  // Stored bytes cannot be read.
    case ErrorCode::kThrottled:    return {"THROTTLED",   429, 1};  // Too much at once; less, or later, may do.
    case ErrorCode::kBadMethod:    return {"BADREQUEST",  405, 2};
    case ErrorCode::kWrongVersion: return {"UNAVAILABLE", 400, 1};  // The peer speaks another version.
      // NOLINTEND(bugprone-branch-clone)
      // clang-format on
  }
  std::unreachable();
}

}  // namespace idlease
