#pragma once

#include <string_view>
#include <vector>

#include "cli/invocation.h"
#include "common/ids/setting_flags.h"

namespace idlease {

struct Command {
  std::string_view name;  // One or two words.
  std::string_view
      arguments;  // Such as "NAME [ID]". Those in brackets may be left out, and "..." allows more.
  std::string_view summary;
  Flags flags;
  Result<void> (*run)(Invocation&);
};
using Commands = std::vector<Command>;

Commands AgentCommands();
Commands DevCommands();
Commands FormatCommands();
Commands SequenceCommands();
Commands InspectionCommands();
Commands CapacityCommands();
Commands TokenCommands();
Commands AllocatorCommands();
Commands BackupCommands();
Commands RecoveryCommands();

// The flags for these settings of a sequence, or for all of them.
Flags FlagsForSettings(const std::vector<std::string_view>& names = {});
// The settings that the user gave flags for.
SettingFlags GivenSettings(const Options& options);

}  // namespace idlease
