#pragma once

#include <idlease/lanes.h>

#include <string>

#include "client/wiped_on_fork.h"

namespace idlease::client {

// Owns a cursor's lanes: it gives them out to threads, and keeps the agent's recall word beside them.
class LaneTable {
 public:
  Lanes& lanes() const { return *lanes_; }

  // The calling thread's lane, which is the same at every call. Null if the table has no room for it.
  Lane* Own();

  std::uint64_t ReadRecall() const;
  // Maps the recall word in that file, and recalls every lane. No lane may be refilled meanwhile.
  void FollowRecall(const std::string& path);

 private:
  WipedOnFork<Lanes> lanes_;
};

}  // namespace idlease::client
