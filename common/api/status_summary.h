// The last steps of `idlease status`, which an allocator takes for its own view and the command for them all.
#pragma once

#include <string>
#include <vector>

#include "common/api/status.h"

namespace idlease {

// "messages, on web-3, in 12 minutes".
std::string DescribeFirstDry(const FirstDry& dry);
std::optional<FirstDry> FirstDryOf(const std::string& agent, const std::optional<Runway>& runway);
// What it means for callers that their agent gets no lease.
std::string EffectOfNoLease(const std::optional<FirstDry>& dry);

// Says what a stopped allocator means for callers, sorts the problems, and sets `healthy`.
void Conclude(Status& status);

struct StatusReply {
  std::string address;  // As it was asked.
  Result<Status> status;
};

// One status from what each allocator said. Fails if none gave any.
Result<Status> MergeStatuses(std::vector<StatusReply> replies);

}  // namespace idlease
