#pragma once

#include "allocator/core/monitoring/fleet.h"

namespace idlease {

// Lists and retires the allocators whose witnesses a recovery asks for.
class Members {
 public:
  Members(Context& context, Fleet& fleet) : context_(context), fleet_(fleet) {}

  Task<AllocatorList> List();
  // `by` is the name of the operator's token.
  Task<AllocatorList> Retire(std::string id, std::string by);

 private:
  Task<> WitnessEverything();

  Context& context_;
  Fleet& fleet_;
};

}  // namespace idlease
