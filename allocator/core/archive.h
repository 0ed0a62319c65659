#pragma once

#include <map>
#include <optional>
#include <string>

#include "allocator/core/record.h"

namespace idlease {

// A set of records, and a header that says whose they are.
template <typename Header>
struct Archive {
  Header header;
  RecordMap records;
};

struct BackupHeader {
  static constexpr std::string_view kFormat = "backup";

  WallTime taken_at;
  bool final = false;  // The source was frozen for good first, so this holds its every grant.
};
BOOST_DESCRIBE_STRUCT(BackupHeader, (), (taken_at, final))

struct WitnessHeader {
  static constexpr std::string_view kFormat = "witness";

  std::string allocator;
  std::optional<std::int64_t> beat;             // The last that this allocator saw while it was fit to serve.
  std::map<Key, Progress, std::less<>> claims;  // From receipts that are ahead of the copies.
};
BOOST_DESCRIBE_STRUCT(WitnessHeader, (), (allocator, beat, claims))

using Backup = Archive<BackupHeader>;
// All that one allocator has witnessed.
using Testimony = Archive<WitnessHeader>;

}  // namespace idlease
