#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "common/base/random.h"
#include "common/base/scheduler.h"

namespace idlease::sim {

using Micros = std::chrono::microseconds;
using Action = std::function<void()>;

inline constexpr WallTime kStart = FromUnixMillis(1'800'000'000'000);

// Chances in a thousand, and delays. All are zero in a calm world.
struct Faults {
  int message_loss = 0;
  int message_repeat = 0;
  int message_late = 0;
  int store_failure = 0;
  int stale_read = 0;
  int disk_failure = 0;
  int crash = 0;  // At each step that a process takes toward the outside.
};

// True time, the one source of chance, and all that is yet to happen.
class Timeline {
 public:
  explicit Timeline(std::uint64_t seed) : random(seed) {}

  Micros now() const { return now_; }
  void After(Micros delay, Action action);
  // Runs events until `done` holds, which is then true, or until `limit` has passed.
  bool RunUntil(const std::function<bool()>& done, Micros limit);

  bool Happens(int per_thousand) { return per_thousand > 0 && random.Between(0, 999) < per_thousand; }
  Micros Between(Micros least, Micros most) { return Micros(random.Between(least.count(), most.count())); }

  template <typename... Args>
  void Trace(fmt::format_string<Args...> format, Args&&... args) const {
    if (!tracing) return;
    fmt::print("{:10.6f}  {}\n", std::chrono::duration<double>(now_).count(),
               fmt::format(format, std::forward<Args>(args)...));
  }

  Random random;
  Faults faults;
  bool tracing = false;
  bool real_bytes = false;  // Records and messages go through their formats, which takes far longer.

 private:
  struct Event {
    std::pair<Micros, std::uint64_t> order;
    Action action;
  };

  Micros now_{};
  std::uint64_t scheduled_ = 0;
  std::vector<Event> events_;  // A heap.
};

// A process and its host's clocks. It can be paused and killed, and each start is a new life.
class Process : public Scheduler {
 public:
  Process(Timeline& timeline, std::string name) : timeline_(timeline), name_(std::move(name)) {}

  Now ReadClocks() const override;
  void After(Micros delay, Action action) override;

  void Start();
  // Safe to call from inside the process: it has no further effect on the world, and is destroyed at its next
  // start.
  void Kill();
  // Kills it by chance, for a moment. Returns whether it is dead.
  bool MaybeCrash();
  void Pause(Micros length);
  void Resume();
  bool alive() const { return alive_; }
  std::uint64_t life() const { return life_; }

  // Runs `action` in the process, once it is not paused, unless that life is over.
  void Deliver(std::uint64_t life, Action action);

  virtual void SetClock(Duration skew);
  void SetDrift(std::int64_t parts_per_million) { drift_ = parts_per_million; }
  Duration skew() const { return skew_; }
  const std::string& name() const { return name_; }

 protected:
  virtual void Boot() = 0;
  virtual void Destroy() = 0;
  Timeline& timeline() const { return timeline_; }
  std::int64_t drift() const { return drift_; }

 private:
  Timeline& timeline_;
  std::string name_;
  bool alive_ = false;
  std::uint64_t life_ = 0;
  bool paused_ = false;
  std::deque<Action> deferred_;
  Duration skew_{};
  std::int64_t drift_ = 0;
};

}  // namespace idlease::sim
