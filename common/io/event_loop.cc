#include "common/io/event_loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include "common/io/host.h"

namespace idlease {

namespace asio = boost::asio;

struct EventLoop::State {
  asio::io_context context{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};  // Other threads only post.
  asio::executor_work_guard<asio::io_context::executor_type> work{context.get_executor()};
  std::optional<asio::signal_set> signals;
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}
EventLoop::~EventLoop() = default;

Now EventLoop::ReadClocks() const { return idlease::ReadClocks(); }

void EventLoop::After(std::chrono::microseconds delay, std::function<void()> action) {
  auto timer = std::make_shared<asio::steady_timer>(context(), delay);
  timer->async_wait([timer, action = std::move(action)](boost::system::error_code) { action(); });
}

void EventLoop::Every(Duration period, std::function<void()> action) {
  After(period, [this, period, action = std::move(action)] {
    action();
    Every(period, action);
  });
}

void EventLoop::Post(std::function<void()> action) { asio::post(context(), std::move(action)); }

void EventLoop::OnTermination(std::function<void()> action) {
  state_->signals.emplace(context(), SIGTERM, SIGINT)
      .async_wait([action = std::move(action)](boost::system::error_code, int) { action(); });
}

void EventLoop::RunUntil(const std::function<bool()>& done) {
  while (!done()) context().run_one();
}

void EventLoop::RunUntil(const std::function<bool()>& done, Duration limit) {
  const auto late = std::make_shared<bool>(false);
  After(limit, [late] { *late = true; });
  RunUntil([&] { return *late || done(); });
}

asio::io_context& EventLoop::context() { return state_->context; }

struct Alarm::State {
  asio::steady_timer timer;
  std::function<void()> action;
  BootTime set_for = kNever;
};

Alarm::Alarm(EventLoop& loop, std::function<void()> action)
    : state_(std::make_unique<State>(State{asio::steady_timer(loop.context()), std::move(action)})) {}
Alarm::~Alarm() = default;

void Alarm::RingBy(BootTime time) {
  if (time >= state_->set_for) return;
  state_->set_for = time;
  state_->timer.expires_after(time - ReadBootClock());
  state_->timer.async_wait([state = state_.get()](boost::system::error_code cancelled) {
    if (cancelled) return;
    state->set_for = kNever;
    state->action();
  });
}

struct ReadWatch::State : asio::posix::stream_descriptor {
  using asio::posix::stream_descriptor::stream_descriptor;
};

ReadWatch::ReadWatch(EventLoop& loop, int descriptor, std::function<void()> action)
    : state_(std::make_shared<State>(loop.context(), descriptor)) {
  state_->async_wait(State::wait_read,
                     [alive = std::weak_ptr(state_), action = std::move(action)](boost::system::error_code) {
                       if (!alive.expired()) action();
                     });
}

ReadWatch::~ReadWatch() { state_->release(); }

}  // namespace idlease
