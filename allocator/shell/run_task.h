#pragma once

#include "allocator/core/async/task.h"
#include "common/io/event_loop.h"

namespace idlease {

// Runs the loop until `task` ends.
template <typename T>
Result<T> RunTask(EventLoop& loop, Task<T> task) {
  std::optional<Result<T>> outcome;
  TaskGroup group;
  group.Start(std::move(task), [&](Result<T> result) { outcome = std::move(result); });
  loop.RunUntil([&] { return outcome.has_value(); });
  return *std::move(outcome);
}

}  // namespace idlease
