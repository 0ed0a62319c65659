// Coroutines for the allocator's core, so that a protocol of many steps reads from top to bottom. They
// need no event loop, and so run unchanged in the simulator.
//
//   T value = co_await task;                    A failure of `task` ends this task too, with that error.
//   T value = co_await result;                  The same for a Result<T>.
//   Result<T> result = co_await Attempt(task);  Handles the failure here.
//   co_yield Fail(...);                         Ends this task with an error. If it has a value to
//                                               return, co_return does the same.
#pragma once

#include <algorithm>
#include <coroutine>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "common/base/limits.h"
#include "common/base/result.h"
#include "common/base/scheduler.h"

namespace idlease {

template <typename T>
class Task;

// NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static): the language
// fixes these names.
namespace coroutines {

// Leaves the current coroutine for `next`.
struct Transfer : std::suspend_always {
  explicit Transfer(std::coroutine_handle<> to) noexcept : next(to) {}
  std::coroutine_handle<> await_suspend(std::coroutine_handle<>) const noexcept { return next; }
  std::coroutine_handle<> next;
};

struct PromiseBase {
  std::suspend_always initial_suspend() const noexcept { return {}; }
  Transfer final_suspend() const noexcept { return Transfer(waiter); }
  void unhandled_exception() const noexcept { std::terminate(); }

  // Hands the error to the nearest Attempt. The tasks in between are never resumed, only destroyed.
  Transfer yield_value(Failure failure) {
    PromiseBase* attempted = this;
    while (attempted->fails_too != nullptr) attempted = attempted->fails_too;
    attempted->error = std::move(failure);
    return Transfer(attempted->waiter);
  }

  std::coroutine_handle<> waiter;
  PromiseBase* fails_too = nullptr;
  std::optional<Failure> error;
};

template <typename T>
struct Promise : PromiseBase {
  Task<T> get_return_object() { return Task<T>(*this); }
  void return_value(T returned) { value.emplace(std::move(returned)); }
  void return_value(Failure failure) { waiter = yield_value(std::move(failure)).next; }
  Result<T> Take() { return error ? Result<T>(*std::move(error)) : Result<T>(*std::move(value)); }
  std::optional<T> value;
};

template <>
struct Promise<void> : PromiseBase {
  Task<void> get_return_object();
  void return_void() const {}
  Result<void> Take() { return error ? Result<void>(*std::move(error)) : Result<void>(); }
};

template <typename T>
struct Attempted {
  explicit Attempted(Task<T> attempted) : task(std::move(attempted)) {}
  bool await_ready() const { return false; }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> waiter) {
    return task.Start(waiter, nullptr);
  }
  Result<T> await_resume() { return task.handle_.promise().Take(); }
  Task<T> task;
};

template <typename T>
struct Unwrapped {
  explicit Unwrapped(Result<T> wrapped) : result(std::move(wrapped)) {}
  bool await_ready() const { return static_cast<bool>(result); }
  template <typename Waiting>
  std::coroutine_handle<> await_suspend(std::coroutine_handle<Waiting> waiter) {
    return waiter.promise().yield_value(result.error()).next;
  }
  T await_resume() { return *std::move(result); }
  Result<T> result;
};

}  // namespace coroutines

// A computation that may wait and may fail. It starts when awaited, and is abandoned when destroyed.
template <typename T = void>
class [[nodiscard]] Task {
 public:
  using promise_type = coroutines::Promise<T>;

  explicit Task(promise_type& promise) : handle_(Handle::from_promise(promise)) {}
  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Task() {
    if (handle_) handle_.destroy();
  }

  bool await_ready() const { return false; }
  template <typename Waiting>
  std::coroutine_handle<> await_suspend(std::coroutine_handle<Waiting> waiter) {
    return Start(waiter, &waiter.promise());
  }
  T await_resume() { return *handle_.promise().Take(); }

 private:
  friend struct coroutines::Attempted<T>;
  using Handle = std::coroutine_handle<promise_type>;

  std::coroutine_handle<> Start(std::coroutine_handle<> waiter, coroutines::PromiseBase* fails_too) {
    handle_.promise().waiter = waiter;
    handle_.promise().fails_too = fails_too;
    return handle_;
  }

  Handle handle_;
};

inline Task<void> coroutines::Promise<void>::get_return_object() { return Task<void>(*this); }

template <typename T>
coroutines::Attempted<T> Attempt(Task<T> task) {
  return coroutines::Attempted<T>(std::move(task));
}

template <typename T>
coroutines::Unwrapped<T> operator co_await(Result<T> result) {
  return coroutines::Unwrapped<T>(std::move(result));
}

// A result that a callback will supply. Copies share it. One task may wait for it.
template <typename T = void>
class Future {
 public:
  // Resumes the waiting task, if it still exists. Only the first call counts.
  void Set(Result<T> result = {}) const {
    if (state_->result) return;
    state_->result.emplace(std::move(result));
    if (const auto waiter = std::exchange(state_->waiter, nullptr)) waiter.resume();
  }
  bool IsSet() const { return state_->result.has_value(); }

  Task<T> Wait() const { return Wait(state_); }

 private:
  struct State {
    std::optional<Result<T>> result;
    std::coroutine_handle<> waiter;
  };

  struct Arrival : std::suspend_always {
    explicit Arrival(State& awaited) : state(awaited) {}
    ~Arrival() { state.waiter = nullptr; }
    bool await_ready() const { return state.result.has_value(); }
    void await_suspend(std::coroutine_handle<> waiter) { state.waiter = waiter; }
    State& state;
  };

  static Task<T> Wait(std::shared_ptr<State> state) {
    Arrival arrival(*state);
    co_await arrival;
    co_return co_await std::move(*state->result);
  }

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

// A future that sets itself after `delay`, unless something sets it sooner.
inline Future<> Timer(Scheduler& scheduler, std::chrono::microseconds delay) {
  const Future<> timer;
  scheduler.After(delay, [timer] { timer.Set(); });
  return timer;
}

// Runs tasks that nobody awaits, and abandons those left when it is destroyed. Declare it after whatever
// they use.
class TaskGroup {
 public:
  TaskGroup() = default;
  TaskGroup(const TaskGroup&) = delete;
  ~TaskGroup() {
    for (const std::coroutine_handle<> task : running_) task.destroy();
  }

  // `done` takes the task's Result, and may destroy this group.
  template <typename T, typename Done>
  void Start(Task<T> task, Done done) {
    const auto place = running_.emplace(running_.end());
    *place = Run(std::move(task), std::move(done), place).handle;
    place->resume();
  }

  // For a task whose failure will be noticed or made good in some other way.
  template <typename T>
  void Start(Task<T> task) {
    Start(std::move(task), [](const Result<T>&) {});
  }

 private:
  using Running = std::list<std::coroutine_handle<>>;

  struct Root {
    struct promise_type {
      Root get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
      std::suspend_always initial_suspend() const noexcept { return {}; }
      std::suspend_never final_suspend() const noexcept { return {}; }
      void return_void() const {}
      void unhandled_exception() const noexcept { std::terminate(); }
    };
    std::coroutine_handle<> handle;
  };

  template <typename T, typename Done>
  Root Run(Task<T> task, Done done, Running::iterator place) {
    Result<T> result = co_await Attempt(std::move(task));
    running_.erase(place);
    done(std::move(result));
  }

  Running running_;
};
// NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)

// Awaits `action(item)` for each item, kStoreConcurrency at a time. After a failure it starts no more, and
// fails once the others have ended.
template <typename Items, typename Action>
Task<> ForEach(Items& items, Action action) {
  auto next = items.begin();
  Result<void> outcome;
  const auto work = [&]() -> Task<> {
    while (outcome && next != items.end()) co_await action(*next++);
  };
  const Future<> finished;
  const std::size_t workers = std::min(items.size(), kStoreConcurrency);
  std::size_t working = workers;
  TaskGroup group;
  for (std::size_t i = 0; i < workers; ++i) {
    group.Start(work(), [&](Result<void> result) {
      if (outcome) outcome = std::move(result);
      if (--working == 0) finished.Set(outcome);
    });
  }
  if (workers > 0) co_await finished.Wait();
}

}  // namespace idlease
