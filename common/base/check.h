#pragma once

#include <cstdio>
#include <cstdlib>

// Aborts on a broken invariant, in release builds too: stopping is safer than issuing a doubtful ID.
// Never use it on input that has not been validated.
#define CHECK(condition) ((condition) ? void() : ::idlease::CheckFailed(#condition, __FILE__, __LINE__))

namespace idlease {

[[noreturn]] inline void CheckFailed(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "%s:%d: broken invariant: %s\n", file, line, condition);
  std::abort();
}

}  // namespace idlease
