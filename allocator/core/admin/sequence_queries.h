#pragma once

#include "allocator/core/context.h"
#include "common/api/leases.h"

namespace idlease {

// Answers an operator's questions about sequences. It changes nothing.
class SequenceQueries {
 public:
  explicit SequenceQueries(Context& context) : context_(context) {}

  Task<SequenceInfo> Show(ShowSequence request);
  Task<Decoded> Explain(Decode request);
  Task<SequenceList> List(TokenInfo token = {});
  Task<EventList> Events(ListEvents request, TokenInfo token);

 private:
  Context& context_;
};

}  // namespace idlease
