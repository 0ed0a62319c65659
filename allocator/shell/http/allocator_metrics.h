#pragma once

#include <string>

#include "allocator/core/allocator.h"

namespace idlease {

std::string AllocatorMetrics(const Allocator& allocator);

}  // namespace idlease
