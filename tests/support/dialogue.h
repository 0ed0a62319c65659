#pragma once

#include <fstream>

#include "tests/support/process.h"

namespace idlease::test {

// A program that answers each line of its input with one line.
class Dialogue {
 public:
  explicit Dialogue(const Words& command);

  void Say(std::string_view line);
  // Throws if the program has ended.
  std::string Hear();
  std::string Ask(std::string_view line) {
    Say(line);
    return Hear();
  }

  // Closes its input, and returns its exit status.
  int Finish();

  pid_t pid() const { return process_.pid(); }

 private:
  TemporaryDirectory home_;
  Process process_;
  std::ofstream input_;
  std::ifstream output_;
};

}  // namespace idlease::test
