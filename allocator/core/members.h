#pragma once

#include "allocator/core/fleet.h"

namespace idlease {

// Lists and retires the allocators whose witnesses a recovery asks for.
class Members {
 public:
  Members(Context& context, Catalog& catalog, Fleet& fleet)
      : context_(context), catalog_(catalog), fleet_(fleet) {}

  Task<AllocatorList> List();
  // `by` is the name of the operator's token.
  Task<AllocatorList> Retire(std::string id, std::string by);

 private:
  Task<> WitnessEverything();

  Context& context_;
  Catalog& catalog_;
  Fleet& fleet_;
};

}  // namespace idlease
