#pragma once

#include <vector>

#include "allocator/core/monitoring/capacity_report.h"
#include "allocator/core/monitoring/fleet.h"
#include "allocator/core/rollback/other_clusters.h"
#include "common/api/status.h"

namespace idlease {

// What is wrong with this allocator or its store, as far as it knows without asking.
std::vector<Problem> OwnProblems(const Context& context, const Fleet& fleet, const OtherClusters& others);

// `idlease status`. It answers even while the store does not.
Task<Status> AssessCluster(Context& context, Fleet& fleet, CapacityReport& capacity,
                           const OtherClusters& others);

}  // namespace idlease
