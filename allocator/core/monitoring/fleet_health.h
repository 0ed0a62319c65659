#pragma once

#include <vector>

#include "allocator/core/context.h"
#include "common/api/status.h"

namespace idlease {

// These fill in their part of `status`, and add its problems.

// `heard` are the allocators whose notes could be read.
void AssessAllocators(const Context& context, std::vector<AllocatorInfo> heard, Status& status);
// Call it last, since it leaves out what another problem already says.
void AssessAgents(const Context& context, const std::vector<AgentInfo>& agents, Status& status);

}  // namespace idlease
