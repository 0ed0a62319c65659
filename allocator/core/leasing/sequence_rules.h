// What an operator may do to a sequence, as edits to its record.
#pragma once

#include "allocator/core/store/record.h"
#include "common/ids/setting_flags.h"

namespace idlease {

// Who acts, and when.
struct Author {
  std::string name;
  WallTime now;

  void Log(std::vector<Event>& events, std::string action, std::string detail) const;
};

Result<Sequence> NewSequence(const SettingFlags& flags, int page_size, const Author& author);
// Creating a sequence again succeeds if it asks for the settings that it was created with, or has now.
Result<void> CheckSameSettings(std::string_view name, const Sequence& existing, const Settings& wanted);
// Either refuses and changes nothing, or makes the whole change.
Result<void> ApplyChange(Sequence& sequence, const ChangeSequence& change, const Author& author);

// Fails, naming the cure, if the sequence could issue what its namesake in an older cluster has.
Result<void> CheckApart(std::string_view name, const Sequence& sequence, const Namesake& namesake,
                        WallTime now);

SequenceInfo DescribeSequence(std::string name, const Sequence& sequence);

}  // namespace idlease
