#pragma once

#include "agent/core/order.h"

namespace idlease {

// Inside a user namespace, the kernel shows every caller whose user is not mapped into it under one ID,
// usually that of `nobody`. Fails if `user` is that ID, and there can be such callers.
Result<void> CheckIdentifiesOneUser(UserId user);

}  // namespace idlease
