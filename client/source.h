#pragma once

#include <mutex>

#include "client/lane_table.h"
#include "client/link.h"
#include "client/wait.h"
#include "client/wiped_on_fork.h"

namespace idlease::client {

// Only IDs that carry the time expire.
inline constexpr Deadline kNoExpiry{};
inline bool HasExpired(Deadline expiry) { return expiry != kNoExpiry && ReadClock() >= expiry; }

// Which numbers a caller can take without rounding them.
enum class Width { kInt64, kJsSafe };

// A cursor's one connection: it asks the agent for runs of IDs, and hands them out in the order they came.
// Threads take turns at it.
class Source {
 public:
  enum class Form { kNone, kNumbers, kTexts };
  using Turn = std::unique_lock<std::timed_mutex>;
  struct Run {
    std::uint64_t first = 0;
    std::uint64_t count = 0;
    std::uint64_t step = 0;
    std::uint64_t recall = 0;  // The IDs are good while the recall word equals this.
    Deadline expiry = kNoExpiry;
  };

  Source(std::string_view sequence, const CursorOptions& options, Width width, LaneTable& table);
  ~Source();

  std::chrono::milliseconds timeout() const { return timeout_; }

  // Waits for a turn, and for good IDs of that form to be in hand. If it must ask the agent, it asks for at
  // least `wanted`. The turn is false if the slice ended first.
  Turn Provide(Form form, std::uint64_t wanted, Wait& wait);
  // From 1 to `most` numbers.
  Run TakeNumbers(const Turn& turn, std::uint64_t most);
  // It lasts as long as the turn.
  std::string_view TakeText(const Turn& turn);
  // Whether the IDs in hand carry the time.
  bool IsTimed(const Turn& turn) const;

 private:
  struct Request;
  struct State;

  // These two are false if the slice ended first.
  bool Restock(Form form, std::uint64_t wanted, bool used_up, Wait& wait);
  bool Fetch(Form form, std::uint64_t count, Wait& wait);
  bool PrepareRetry(const Error& error, bool link_was_open, Wait& wait);
  void Connect();
  Request Ask(Form form, std::uint64_t count);
  void Accept(const Request& request, std::string_view reply);

  const std::string sequence_;
  const std::string socket_dir_;
  const std::chrono::milliseconds timeout_;
  const Width width_;
  LaneTable& table_;
  WipedOnFork<State> state_;
};

}  // namespace idlease::client
