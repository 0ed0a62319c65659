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
    explicit operator bool() const { return turn.owns_lock(); }

    Source::Turn turn;
    std::string_view id;
  };
  // Numbers for a lane that is kept in another language. They are good while the recall word equals theirs,
  // and while `mappings` equals the table's.
  struct Share : Source::Run {
    std::uint64_t mappings = 0;
  };

  Dispenser(std::string_view sequence, const CursorOptions& options, Width width = Width::kInt64)
      : source_(sequence, options, width, table_) {}

  // Where a caller may try for a number first.
  Lanes& lanes() const { return table_.lanes(); }
  Wait NewWait(std::optional<Deadline> began = {}) const { return Wait(source_.timeout(), began); }

  // If it throws, each of `ids` is -1.
  void Fill(std::int64_t* ids, std::size_t count);
  Text NextText();

  // Each of these gives nothing, as 0 or false, if the wait's slice ends first.
  std::size_t TryFillSome(std::int64_t* ids, std::size_t most, Wait& wait);
  Text TryNextText(Wait& wait);
  // `taken` is how many the lane has had since it last dropped any. IDs that carry the time come singly.
  std::optional<Share> TryTakeShare(std::uint64_t taken, Wait& wait);
  // Gets an ID in hand, and leaves it there.
  bool TryPrepare(Source::Form form, Wait& wait) { return source_.Provide(form, 1, wait).owns_lock(); }

 private:
  // Leaves at least one ID in the lane, unless the slice ends.
  void Refill(Lane& lane, std::uint64_t wanted, std::uint64_t most, Wait& wait);

  LaneTable table_;
  Source source_;
};

}  // namespace idlease::client
