#pragma once

#include "tests/support/process.h"

namespace idlease::test {

// Makes NAME.pem and NAME.key in a directory. It starts with two authorities, "ca" and "other-ca".
class Certificates {
 public:
  explicit Certificates(Path directory);

  // `subject` is such as "DNS:localhost". `launcher` goes before the openssl command.
  void Issue(const std::string& name, const std::string& authority, const std::string& subject,
             const Words& launcher = {}) const;

 private:
  void Make(const std::string& name, const Words& options, const Words& launcher = {}) const;

  Path directory_;
};

}  // namespace idlease::test
