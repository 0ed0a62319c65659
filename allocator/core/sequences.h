#pragma once

#include <string>

#include "allocator/core/other_clusters.h"

namespace idlease {

// Creates, changes and shows sequences for an operator. `by` is the name of their token.
class Sequences {
 public:
  Sequences(Context& context, Catalog& catalog, const OtherClusters& others)
      : context_(context), catalog_(catalog), others_(others) {}

  Task<SequenceInfo> Create(CreateSequence request, std::string by);
  Task<SequenceChanged> Change(ChangeSequence request, std::string by);
  Task<SequenceInfo> Show(ShowSequence request);
  Task<Decoded> Explain(Decode request);
  Task<SequenceList> List(TokenInfo token = {});
  Task<EventList> Events(ListEvents request, TokenInfo token);

 private:
  Task<RecordPtr> ReadExisting(const std::string& name, const Sequence& wanted);
  WallTime LastClaimedCeiling(const std::string& name) const;
  std::vector<Holder> LatestHolders(const std::string& name, const Sequence& sequence) const;

  Context& context_;
  Catalog& catalog_;
  const OtherClusters& others_;
};

}  // namespace idlease
