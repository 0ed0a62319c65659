// The first line of a record, a backup or a witness: "idlease <format> <version> <SHA-256 of the rest>".
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/result.h"

namespace idlease {

struct Envelope {
  // Fails with kDamaged, or with kRefused if a newer release wrote the line.
  static Result<Envelope> Parse(std::string_view format, std::string_view line);

  // With its line break.
  std::string Line(std::string_view format) const;
  // Fails with kDamaged unless `digest`, of the rest, is the one that the line gives.
  Result<void> Check(std::string_view digest) const;

  int version = 0;
  std::string sha256;
};

// Fails with kRefused if this release cannot read it.
Result<void> CheckFormatVersion(std::int64_t version);

// Removes the first line from `text`, and returns it without its line break.
std::string_view TakeLine(std::string_view& text);

}  // namespace idlease
