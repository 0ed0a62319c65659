#pragma once

#include "allocator/core/record.h"

namespace idlease {

Receipt SignReceipt(const Cluster& cluster, Key key, const Progress& progress);
bool IsGenuine(const Cluster& cluster, const Receipt& receipt);

}  // namespace idlease
