#pragma once

#include <map>
#include <string>

#include "common/io/files.h"

namespace idlease::test {

using Replacements = std::map<std::string, std::string>;

std::string WithReplacements(std::string text, const Replacements& replacements);

// The code block of a page whose opening fence ends in "file=NAME".
std::string Snippet(std::string_view page, std::string_view name, const Replacements& replacements = {});

}  // namespace idlease::test
