// A backend's cursors, by the name of their sequence. A backend has one thread.
#pragma once

#include <cstdint>
#include <string_view>

#include "bindings/postgresql/outcome.h"

namespace idlease::bindings {

// To draw from more sequences than this, a backend closes the cursor that it used longest ago.
inline constexpr std::size_t kMostCursors = 256;

struct AgentSettings {
  const char* socket_dir = "";
  int timeout_ms = 0;
};

struct Drawn {
  bool is_done = false;  // Or else a slice of the wait has ended.
  std::int64_t number = 0;
  std::string_view text;  // It lasts until the next draw.
};

enum class Wanted { kNumber, kText };
enum class Slice { kFirst, kLater };

// False unless a cursor that was used lately has a number in hand.
bool TryNumber(std::string_view sequence, std::int64_t& number) noexcept;
// Waits for one slice at most.
Outcome Draw(std::string_view sequence, Wanted wanted, const AgentSettings& settings, Slice slice,
             Drawn& drawn) noexcept;

// The next draw opens its cursor anew. It may be called between two slices.
void ForgetCursors() noexcept;
std::size_t CountCursors() noexcept;

}  // namespace idlease::bindings
