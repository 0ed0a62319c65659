#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "common/io/files.h"

namespace idlease {

// A program that this one has started. It is told to stop when this object goes, or when this process dies.
// It has a session of its own, so that Ctrl-C does not reach it, and none of this process's IDLEASE_*
// variables.
class Child {
 public:
  // Both its outputs are appended to `log`.
  static Result<Child> Start(const Path& program, std::vector<std::string> arguments, const Path& log);
  Child(Child&& other) noexcept
      : pid_(std::exchange(other.pid_, 0)), name_(std::move(other.name_)), log_(std::move(other.log_)) {}
  ~Child();

  // Each fails with the last line of the log: if it has ended, and if it ends badly.
  Result<void> CheckRunning();
  Result<void> AwaitSuccess();

 private:
  Child(pid_t pid, std::string name, Path log) : pid_(pid), name_(std::move(name)), log_(std::move(log)) {}

  Failure DescribeEnd(int status) const;

  pid_t pid_;  // 0 once it has ended.
  std::string name_;
  Path log_;
};

}  // namespace idlease
