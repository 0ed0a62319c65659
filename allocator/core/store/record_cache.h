#pragma once

#include <functional>
#include <string>
#include <vector>

#include "allocator/core/store/record.h"

namespace idlease {

// The newest version that this allocator has read or written of the cluster's, each sequence's and each
// worker ID's record. It answers questions from memory, even while the store is down.
//
// Another allocator may have written a newer one, so a lease never rests on this alone.
class RecordCache {
 public:
  explicit RecordCache(RecordMap records)
      : records_(std::move(records)), sequences_(SequenceNames().size()) {}

  // Null if there is none.
  RecordPtr Find(std::string_view key) const;
  const RecordMap& records() const { return records_; }

  std::vector<std::string> SequenceNames() const;
  void ForEachSequence(const std::function<void(const std::string& name, const Sequence&)>& visit) const;
  std::size_t CountSequences() const { return sequences_; }
  // See the function of this name in record.h. The sequence must be here.
  WallTime HeldUntil(std::string_view sequence) const;

  void Put(const Key& key, const RecordPtr& record);

 private:
  RecordMap records_;
  std::size_t sequences_;
};

}  // namespace idlease
