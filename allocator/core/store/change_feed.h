#pragma once

#include <functional>
#include <string>
#include <vector>

#include "allocator/core/store/record_loader.h"

namespace idlease {

// Tells the other allocators when a sequence or the tokens have changed, and keeps this one's cache up to
// date with their changes. Each change is announced in the cluster's record, which every allocator reads
// anyway.
class ChangeFeed {
 public:
  using Edit = std::function<Result<void>(Cluster&)>;

  ChangeFeed(CheckedStore& checked_store, RecordLoader& loader, const Gate& gate)
      : checked_store_(checked_store), loader_(loader), gate_(gate) {}

  // How many of the cluster's changes the cache reflects.
  std::int64_t changes() const { return changes_; }
  // Call this once every record has been read, with the cluster's record as it was just before.
  void StartFrom(const Cluster& cluster) { changes_ = cluster.changes; }
  // Catches up with the changes that were announced before this call. Callers share the reads.
  Task<> Refresh();

  // These return the number of changes, this one included.
  Task<std::int64_t> Announce(std::string name) { return Announce(std::move(name), nullptr); }
  Task<std::int64_t> EditCluster(Edit edit) { return Announce("", std::move(edit)); }

 private:
  Task<std::int64_t> Announce(std::string name, Edit edit);
  Task<> ServeRefreshes();
  Task<> CatchUp();

  CheckedStore& checked_store_;
  RecordLoader& loader_;
  const Gate& gate_;
  std::int64_t changes_ = 0;
  std::vector<Future<>> awaiting_refresh_;
  bool refreshing_ = false;
  TaskGroup tasks_;
};

}  // namespace idlease
