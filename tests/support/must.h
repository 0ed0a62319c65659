#pragma once

#include <stdexcept>

#include "common/base/result.h"

namespace idlease {

// The value of a step that must succeed. A failure ends the test with its message.
template <typename T>
T Must(Result<T> result, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (!result) throw std::runtime_error(fmt::format("{}:{}: {}", file, line, result.error().message));
  return *std::move(result);
}

}  // namespace idlease
