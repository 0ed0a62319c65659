#pragma once

#include <string>
#include <vector>

#include "common/base/result.h"

namespace idlease {

// Where a cluster lives in ZooKeeper.
struct Ensemble {
  std::vector<std::string> servers;  // Each is HOST:PORT.
  std::string root;

  // "HOST:PORT,...[/ROOT]".
  static Result<Ensemble> Parse(std::string_view text);
  std::string Text() const;

  // An ensemble's members may be replaced, but not all at once.
  bool IsSameAs(const Ensemble& other) const;
};

}  // namespace idlease
