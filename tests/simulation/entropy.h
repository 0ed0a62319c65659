#pragma once

#include "agent/core/entropy.h"
#include "common/base/random.h"

namespace idlease::sim {

inline void FillFrom(Random& random, std::span<char> bytes) {
  for (char& byte : bytes) byte = static_cast<char>(random.Seed());
}

// The same bytes in every run.
inline Entropy SeededEntropy() {
  return [random = Random(1)](std::span<char> bytes) mutable { FillFrom(random, bytes); };
}

}  // namespace idlease::sim
