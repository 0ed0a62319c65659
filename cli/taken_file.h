#pragma once

#include "common/ids/settings.h"
#include "common/io/files.h"

namespace idlease {

// Turns a file of existing codes, one a line, into a filter file in `directory`. Shows its progress on
// stderr, and returns the filter's hash.
Result<std::string> WriteTakenFilter(const Path& codes, const CodeSettings& settings, const Path& directory);

}  // namespace idlease
