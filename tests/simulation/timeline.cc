#include "tests/simulation/timeline.h"

#include "common/api/events.h"

namespace idlease::sim {

void Timeline::After(Micros delay, Action action) {
  events_.push_back({{now_ + std::max(delay, 0us), ++scheduled_}, std::move(action)});
  std::ranges::push_heap(events_, std::greater(), &Event::order);
}

bool Timeline::RunUntil(const std::function<bool()>& done, Micros limit) {
  const Micros end = now_ + limit;
  while (!done()) {
    if (events_.empty() || events_.front().order.first > end) {
      now_ = end;
      return false;
    }
    std::ranges::pop_heap(events_, std::greater(), &Event::order);
    const Event event = std::move(events_.back());
    events_.pop_back();
    now_ = event.order.first;
    event.action();
  }
  return true;
}

Now Process::ReadClocks() const {
  const Micros now = timeline_.now();
  return {BootTime(1h + now + now / 1000 * drift_ / 1000),
          kStart + std::chrono::floor<Duration>(now) + skew_};
}

void Process::After(Micros delay, Action action) {
  timeline_.After(std::max(delay, 1us), [this, life = life_, action = std::move(action)]() mutable {
    Deliver(life, std::move(action));
  });
}

void Process::Start() {
  if (alive_) return;
  timeline_.Trace("{} starts", name_);
  Destroy();
  alive_ = true;
  ++life_;
  Boot();
}

void Process::Kill() {
  if (!alive_) return;
  timeline_.Trace("{} dies", name_);
  alive_ = paused_ = false;
  ++life_;
  deferred_.clear();
}

bool Process::MaybeCrash() {
  if (alive_ && timeline_.Happens(timeline_.faults.crash)) {
    Kill();
    timeline_.After(timeline_.Between(1ms, 500ms), [this] { Start(); });
  }
  return !alive_;
}

void Process::Pause(Micros length) {
  if (!alive_) return;
  timeline_.Trace("{} is paused for {} ms", name_, length / 1ms);
  paused_ = true;
  timeline_.After(length, [this] { Resume(); });
}

void Process::Resume() {
  paused_ = false;
  while (!paused_ && !deferred_.empty()) {
    const Action action = std::move(deferred_.front());
    deferred_.pop_front();
    action();
  }
}

void Process::Deliver(std::uint64_t life, Action action) {
  if (life != life_ || !alive_) return;
  paused_ ? deferred_.push_back(std::move(action)) : action();
}

void Process::SetClock(Duration skew) {
  timeline_.Trace("{}'s clock is now off by {} ms", name_, skew.count());
  skew_ = skew;
}

}  // namespace idlease::sim
