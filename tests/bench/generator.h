#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/shell/files.h"

namespace idlease::bench {

struct Work {
  std::vector<std::string> command;
  int connections = 1;
  int pipeline = 1;
};

// Keeps each connection's pipeline full for `length`, on one thread, and returns the IDs a second. It reads
// every ID, and throws unless they rise on each connection and none comes twice.
double Generate(const Path& socket, const Work& work, Duration length);

}  // namespace idlease::bench
