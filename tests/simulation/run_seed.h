#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace idlease::sim {

struct Outcome {
  std::optional<std::string> violation;
  std::int64_t ids = 0;
  std::int64_t writes = 0;
  std::int64_t recoveries = 0;

  bool operator==(const Outcome&) const = default;
};

// Makes up a cluster, its load and its misfortunes from `seed`, and checks the promises through them.
Outcome RunSeed(std::uint64_t seed, bool tracing);

}  // namespace idlease::sim
