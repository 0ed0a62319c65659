#pragma once

#include <vector>

#include "allocator/core/fleet.h"
#include "allocator/core/gauge.h"
#include "allocator/core/other_clusters.h"

namespace idlease {

// What is wrong with this allocator or its store, as far as it knows without asking.
std::vector<Problem> OwnProblems(const Context& context, const Fleet& fleet, const OtherClusters& others);

// `idlease status`. It answers even while the store does not.
Task<Status> AssessCluster(Context& context, Fleet& fleet, Gauge& gauge, const OtherClusters& others);

}  // namespace idlease
