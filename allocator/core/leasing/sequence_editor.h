#pragma once

#include <string>

#include "allocator/core/rollback/other_clusters.h"

namespace idlease {

// Creates and changes sequences for an operator. It refuses to create one afresh whose IDs may exist already.
// `by` is the name of their token.
class SequenceEditor {
 public:
  SequenceEditor(Context& context, const OtherClusters& others) : context_(context), others_(others) {}

  Task<SequenceInfo> Create(CreateSequence request, std::string by);
  Task<SequenceChanged> Change(ChangeSequence request, std::string by);

 private:
  Task<RecordPtr> ReadExisting(const std::string& name, const Sequence& wanted);
  WallTime LastClaimedCeiling(const std::string& name) const;
  std::vector<Holder> LatestHolders(const std::string& name, const Sequence& sequence) const;

  Context& context_;
  const OtherClusters& others_;
};

}  // namespace idlease
