// What scripts/package has built for other languages, installed as a user would install it.
#pragma once

#include "tests/support/process.h"

namespace idlease::test {

enum class Language { kPython, kNewestPython, kNode, kJava };

// scripts/setup installs the newest Python and PostgreSQL only if it is true.
bool HasMicromamba();

class InstalledPackage {
 public:
  explicit InstalledPackage(Language language);

  // A directory outside the checkout. Scripts that use the package go there.
  const Path& directory() const { return home_.path(); }
  // Makes some of the packages in tests/node available there.
  void LinkNodeModules(const Words& names) const;
  // Runs the language's interpreter in that directory, with the agent in `socket_dir`.
  Words Interpreter(const Path& socket_dir) const;
  // Writes a script there, and returns the command that runs it.
  Words Script(const Path& socket_dir, const std::string& name, std::string_view text) const;

 private:
  TemporaryDirectory home_;
  Words interpreter_;
};

}  // namespace idlease::test
