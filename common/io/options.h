#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/result.h"

namespace idlease {

struct Flag {
  std::string name;
  std::string_view placeholder;  // Empty for a switch.
  std::string_view help;
  std::string_view fallback;
  bool repeats = false;
  char letter = 0;
};
using Flags = std::vector<Flag>;

Flags operator+(Flags a, const Flags& b);

// The lines of --help for these flags.
std::string DescribeFlags(const Flags& flags);

// What the user gave a program, as text. The command line wins over the environment, that over the config
// file, and that over a flag's fallback.
class Options {
 public:
  // Accepts any of `known`, before or after the other words.
  static Result<Options> Parse(const Flags& known, std::span<char*> arguments);

  // Refuses a flag that is not `allowed` for `command`, or that is repeated and may not be.
  Result<void> Restrict(const Flags& allowed, std::string_view command) const;
  // Fills in `flags` from IDLEASE_* variables, then from the file that --config names.
  Result<void> AddEnvironmentAndConfig(const Flags& flags);
  Result<void> AddConfig(const Flags& flags, std::string_view text, std::string_view file_name);
  void AddFallbacks(const Flags& flags);

  const std::vector<std::string>& words() const { return words_; }
  bool Has(std::string_view name) const { return given_.contains(name); }
  std::vector<std::string> All(std::string_view name) const;
  std::optional<std::string> Find(std::string_view name) const;
  Result<std::string> Require(std::string_view name) const;

  // Parses a required flag. A failure names where the text came from.
  template <typename Parser>
  auto Get(std::string_view name, Parser parse) const -> decltype(parse("")) {
    const std::string text = TRY(Require(name));
    return Within(Source(name), parse(text));
  }
  const std::string& Source(std::string_view name) const { return given_.find(name)->second.source; }

 private:
  struct Given {
    std::vector<std::string> values;
    std::string source;  // Such as "--listen" or "agent.conf line 3".
  };
  using GivenMap = std::map<std::string, Given, std::less<>>;

  static Result<void> AddSetting(const Flag& flag, std::string_view value, std::string source, GivenMap& to);

  GivenMap given_;
  std::vector<std::string> words_;
};

}  // namespace idlease
