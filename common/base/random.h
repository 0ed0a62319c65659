#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <random>
#include <string>

namespace idlease {

// Seeded randomness for the cores: jitter, choices and tags. Secrets come from `RandomSecret` instead.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  // From `least` to `most`, both included.
  template <typename Integer>
  Integer Between(Integer least, Integer most) {
    return std::uniform_int_distribution<Integer>(least, most)(engine_);
  }

  std::size_t Index(std::size_t size) { return Between<std::size_t>(0, size - 1); }
  std::uint64_t Seed() { return engine_(); }
  // Tells one process or lease from all others.
  std::string Tag() { return fmt::format("{:016x}", engine_()); }

 private:
  std::mt19937_64 engine_;
};

}  // namespace idlease
