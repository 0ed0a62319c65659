#include "tests/support/snippets.h"

#include <boost/algorithm/string/replace.hpp>

#include "tests/support/process.h"

namespace idlease::test {

std::string WithReplacements(std::string text, const Replacements& replacements) {
  for (const auto& [from, to] : replacements) boost::replace_all(text, from, to);
  return text;
}

std::string Snippet(std::string_view page, std::string_view name, const Replacements& replacements) {
  const std::string text = Contents(SourcePath(page));
  const std::string fence = fmt::format(" file={}\n", name);
  const std::size_t found = text.find(fence);
  if (found == std::string::npos) throw std::runtime_error(fmt::format("{} has no block for {}", page, name));
  const std::size_t begin = found + fence.size();
  return WithReplacements(text.substr(begin, text.find("```", begin) - begin), replacements);
}

}  // namespace idlease::test
