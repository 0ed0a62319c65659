#pragma once

#include <map>
#include <optional>
#include <string>

#include "allocator/core/store/record.h"

namespace idlease {

// Where a state directory came from, if it turned out to be a copy.
struct CopyOrigin {
  std::string allocator;
  bool put_back = false;  // It was copied over its own later self, so it cannot merely have been moved.
};

struct WitnessHeader {
  static constexpr std::string_view kFormat = "witness";

  std::string allocator;
  std::optional<std::int64_t> heartbeat;        // The last that this allocator saw while it was fit to serve.
  std::map<Key, Progress, std::less<>> claims;  // From receipts that are ahead of the copies.
  std::optional<CopyOrigin> copied_from;        // Until this allocator first serves.
  std::optional<std::string> marker;            // By which the disk can tell that it is not a copy.

  // The original may have granted more since, so a copy is a new allocator that nobody has vouched for.
  void BecomeCopy(std::string new_id, bool put_back) {
    if (!copied_from) copied_from = {allocator};
    copied_from->put_back |= put_back;
    allocator = std::move(new_id);
    heartbeat.reset();
  }
};

// All that one allocator has witnessed.
struct WitnessState {
  WitnessHeader header;
  RecordMap records;
};

}  // namespace idlease
