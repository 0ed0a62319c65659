// The kinds of ID that need no allocator. Each is unique by probability, not by promise.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "common/base/time.h"

namespace idlease {

// What one ID is made of. A kind uses as much of each part as it has room for.
struct Ingredients {
  std::uint64_t tick = 0;
  std::uint64_t counter = 0;
  __uint128_t random = 0;
};

struct BuiltInKind {
  // For a kind that sorts by time, and within a tick by a counter.
  struct Clock {
    WallTime epoch;
    Duration tick;
    std::uint64_t last_counter;
    // The bits of the counter that start each tick at random. The others start clear, to leave room.
    std::uint64_t seed_mask;
  };

  std::string_view name;
  std::size_t width;
  std::size_t random_bytes;
  std::optional<Clock> clock;
  void (*write)(const Ingredients&, char* out);
  // The tick, or 0 without a clock. Empty if `text`, which has the right width, is not of this kind.
  std::optional<std::uint64_t> (*read)(std::string_view text);

  // When the ID was made, if it says.
  Result<std::optional<WallTime>> TimeOf(std::string_view text) const;
};

std::span<const BuiltInKind> BuiltInKinds();
// Null if there is none of that name.
const BuiltInKind* FindBuiltIn(std::string_view name);

}  // namespace idlease
