// PostgreSQL leaves a function by longjmp, which skips destructors, and a C++ exception must never reach its
// frames. So the two are kept apart. Only extension.cc calls PostgreSQL, and it holds nothing that has a
// destructor. The other files throw nothing, and tell it how a call went with an Outcome.
#pragma once

#include <array>
#include <cstdio>

#include "bindings/common/refusal.h"

namespace idlease::bindings {

struct Outcome {
  idlease_status status = IDLEASE_OK;
  const char* message = "";  // It lasts until the next failure.
};

// Runs `action`, and turns what it throws into an outcome.
Outcome Contain(auto action) noexcept {
  static std::array<char, 1024> message;
  try {
    try {
      action();
      return {};
    } catch (const std::exception& exception) {
      const Refusal refusal(exception, "idlease.next_text()");
      std::snprintf(message.data(), message.size(), "%s", refusal.message.c_str());
      return {refusal.status, message.data()};
    }
  } catch (const std::bad_alloc&) {
    return {IDLEASE_UNAVAILABLE, "UNAVAILABLE out of memory"};
  }
}

}  // namespace idlease::bindings
