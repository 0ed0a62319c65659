#pragma once

#include <mutex>

#include "client/lane_table.h"
#include "client/link.h"
#include "client/wiped_on_fork.h"

namespace idlease::client {

// Only IDs that carry the time expire.
inline constexpr Deadline kNoExpiry{};
inline bool HasExpired(Deadline expiry) { return expiry != kNoExpiry && ReadClock() >= expiry; }

// A cursor's one connection: it asks the agent for runs of IDs, and hands them out in the order they came.
// Threads take turns at it.
class Source {
 public:
  struct Turn {
    std::unique_lock<std::timed_mutex> lock;
    std::chrono::nanoseconds patience;  // What the wait for the turn left of the timeout.
  };
  struct Run {
    std::uint64_t first = 0;
    std::uint64_t count = 0;
    std::uint64_t step = 0;
    std::uint64_t recall = 0;  // The IDs are good while the recall word equals this.
    Deadline expiry = kNoExpiry;
  };

  Source(std::string_view sequence, const CursorOptions& options, LaneTable& table);
  ~Source();

  // Throws if other threads keep the source for the whole timeout.
  Turn AwaitTurn();
  // From 1 to `most` numbers. If it must ask the agent, it asks for at least `wanted`.
  Run TakeNumbers(const Turn& turn, std::uint64_t wanted, std::uint64_t most);
  // It lasts as long as the turn.
  std::string_view TakeText(const Turn& turn);

 private:
  enum class Form { kNone, kNumbers, kTexts };
  struct Request;
  struct State;

  // Gets more IDs of that form, unless some are in hand and still good.
  void Provide(const Turn& turn, Form form, std::uint64_t wanted);
  void Restock(const Turn& turn, Form form, std::uint64_t wanted, bool used_up);
  bool TakeAhead(Form form, Deadline deadline);
  void Fetch(Form form, std::uint64_t count, Deadline deadline);
  void Connect();
  Request Ask(Form form, std::uint64_t count);
  void Accept(const Request& request, std::string_view reply);

  const std::string sequence_;
  const std::string socket_dir_;
  const std::chrono::milliseconds timeout_;
  LaneTable& table_;
  WipedOnFork<State> state_;
};

}  // namespace idlease::client
