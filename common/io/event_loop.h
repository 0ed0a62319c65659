#pragma once

#include <functional>
#include <memory>

#include "common/base/scheduler.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace idlease {

// A program's one thread of work. It keeps Asio out of the headers.
class EventLoop final : public Scheduler {
 public:
  EventLoop();
  ~EventLoop() override;

  Now ReadClocks() const override;
  void After(std::chrono::microseconds delay, std::function<void()> action) override;
  void Every(Duration period, std::function<void()> action);
  // The only method that other threads may call.
  void Post(std::function<void()> action);
  // Calls `action` at the first SIGTERM or SIGINT.
  void OnTermination(std::function<void()> action);

  void RunUntil(const std::function<bool()>& done);
  void RunUntil(const std::function<bool()>& done, Duration limit);

  boost::asio::io_context& context();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Calls an action at the earliest of the times that it was set to.
class Alarm {
 public:
  Alarm(EventLoop& loop, std::function<void()> action);
  ~Alarm();

  void RingBy(BootTime time);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Calls an action once, when a descriptor has something to read or has ended, unless it is destroyed first.
// The descriptor must outlive it, and becomes non-blocking.
class ReadWatch {
 public:
  ReadWatch(EventLoop& loop, int descriptor, std::function<void()> action);
  ReadWatch(const ReadWatch&) = delete;
  ~ReadWatch();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace idlease
