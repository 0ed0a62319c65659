// Waiting for a change to reach the whole cluster. `change` is the number that the allocator gave it.
#pragma once

#include "cli/invocation.h"
#include "common/api/sequences.h"

namespace idlease {

// Fails, naming them, if live allocators have not applied it.
Result<void> AwaitAllocators(Invocation& call, std::int64_t change);
// Returns the agents that may be running, and have not applied it.
Result<std::vector<std::string>> AwaitAgents(Invocation& call, const SequenceChanged& changed);

}  // namespace idlease
