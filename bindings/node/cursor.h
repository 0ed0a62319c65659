#pragma once

#include "client/dispenser.h"

namespace idlease::bindings {

// One sequence's IDs for a thread that runs an event loop, and so must not wait for long.
//
// A call waits for the whole timeout once, in case the agent is only restarting. If that was in vain, later
// calls give up at once for as long as they meet the same trouble.
class EventLoopCursor {
 public:
  EventLoopCursor(std::string_view sequence, const CursorOptions& options)
      : safe_numbers_(sequence, options, client::Width::kJsSafe),
        numbers_(sequence, options),
        texts_(sequence, options) {}

  std::int64_t NextSafe() { return Next(safe_numbers_); }
  std::int64_t NextWide() { return Next(numbers_); }
  client::Dispenser::Text NextText();

  // Whether an ID is in hand, of the narrowest form that the sequence has. It never waits.
  bool Poll();

 private:
  enum class Trouble { kNone, kAgentAbsent, kAgentSilent };

  std::int64_t Next(client::Dispenser& dispenser) {
    std::int64_t id = 0;
    return dispenser.lanes().TryNext(id) ? id : NextSlowly(dispenser);
  }
  std::int64_t NextSlowly(client::Dispenser& dispenser);
  auto FailFast(const client::Dispenser& dispenser, auto attempt);

  client::Dispenser safe_numbers_;
  client::Dispenser numbers_;
  client::Dispenser texts_;
  Trouble trouble_ = Trouble::kNone;  // Why the last wait was in vain, if it was.
  client::Dispenser* polled_ = &safe_numbers_;
  std::optional<client::Wait> poll_wait_;
};

}  // namespace idlease::bindings
