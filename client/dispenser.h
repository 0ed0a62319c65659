#pragma once

#include "client/lane_table.h"
#include "client/source.h"

namespace idlease::client {

// What stands behind a cursor, in C++ or C: it shares out one source's IDs among any number of threads.
//
// The source's IDs rise, and a thread goes to it only once its lane is empty. So each thread's IDs rise too.
class Dispenser {
 public:
  // Other threads wait while this lives, so copy the ID and let it go.
  struct Text {
    Source::Turn turn;
    std::string_view id;
  };

  Dispenser(std::string_view sequence, const CursorOptions& options) : source_(sequence, options, table_) {}

  // Where a caller may try for a number first.
  Lanes& lanes() const { return table_.lanes(); }

  // If it throws, each of `ids` is -1.
  void Fill(std::int64_t* ids, std::size_t count);
  Text NextText();

 private:
  // Leaves at least one ID in the lane.
  void Refill(Lane& lane, std::uint64_t wanted, std::uint64_t most);

  LaneTable table_;
  Source source_;
};

}  // namespace idlease::client
