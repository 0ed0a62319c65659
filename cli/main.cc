#include <algorithm>
#include <ranges>

#include "cli/command.h"
#include "common/io/program.h"

namespace idlease {
namespace {

// These may also come from the environment or a config file.
const Flags kConnectionFlags =
    Flags{
        {"allocator", "URL", "an allocator", "http://127.0.0.1:7420", true},
        {"token-file", "FILE", "the file that holds an admin or viewer token"},
        kSocketDirFlag,
        kConfigFlag,
    } +
    kClientTlsFlags;
const Flags kCommonFlags =
    kConnectionFlags +
    Flags{{"json", "", "print JSON, for scripts"},
          {.name = "yes", .help = "do not ask before a change that cannot be undone", .letter = 'y'}} +
    kInfoFlags;

Commands AllCommands() {
  Commands all;
  for (const auto group :
       {AgentCommands, DevCommands, FormatCommands, SequenceCommands, InspectionCommands, CapacityCommands,
        TokenCommands, AllocatorCommands, BackupCommands, RecoveryCommands}) {
    all.append_range(group() | std::views::as_rvalue);
  }
  return all;
}

std::string Synopsis(const Command& command) {
  return std::string(Trim(fmt::format("{} {}", command.name, command.arguments)));
}

std::string Help(const Commands& commands, const Command* command) {
  const std::string common = "Options for every command:\n" + DescribeFlags(kCommonFlags);
  if (command != nullptr) {
    return fmt::format("idlease {}: {}\n\n{}{}", Synopsis(*command), command->summary,
                       command->flags.empty() ? "" : "Options:\n" + DescribeFlags(command->flags) + '\n',
                       common);
  }
  std::string list;
  for (const Command& each : commands) list += fmt::format("  {:<27}  {}\n", Synopsis(each), each.summary);
  return fmt::format(
      "Gets unique IDs, and manages their sequences.\n\nUsage: idlease [OPTIONS] "
      "COMMAND\n\nCommands:\n{}\n{}\n"
      "`idlease COMMAND --help` shows a command's own options. Each option above --json is also an\n"
      "environment variable, such as IDLEASE_TOKEN_FILE.\nExit status: 0 success, 1 refused or unhealthy, 2 "
      "wrong usage, 3 "
      "unreachable.\n",
      list, common);
}

const Command* FindCommand(const Commands& commands, const std::vector<std::string>& words) {
  const auto found = std::ranges::find_if(commands, [&](const Command& command) {
    const std::vector<std::string_view> name = Split(command.name, ' ');
    return std::ranges::mismatch(name, words).in1 == name.end();
  });
  return found == commands.end() ? nullptr : &*found;
}

Result<std::vector<std::string>> ArgumentsOf(const Command& command, const std::vector<std::string>& words) {
  std::vector<std::string> arguments(words.begin() + std::ssize(Split(command.name, ' ')), words.end());
  const auto most = command.arguments.empty() ? 0 : std::ssize(Split(command.arguments, ' '));
  if ((std::ssize(arguments) > most && !command.arguments.contains("...")) ||
      std::ssize(arguments) < most - std::ranges::count(command.arguments, '[')) {
    return Fail(ErrorCode::kInvalid, "write `idlease {}`; see --help", Synopsis(command));
  }
  return arguments;
}

// False if the command found the cluster unhealthy.
Result<bool> Run(std::span<char*> arguments) {
  const Commands commands = AllCommands();
  Flags known = kCommonFlags;
  for (const Command& command : commands) known = std::move(known) + command.flags;
  Options options = TRY(Options::Parse(known, arguments));

  const Command* command = FindCommand(commands, options.words());
  if (AnswerInfoFlags(options, "idlease", Help(commands, command))) return true;
  if (options.words().empty()) return Fail(ErrorCode::kInvalid, "give a command; see --help");
  if (command == nullptr)
    return Fail(ErrorCode::kInvalid, "{} is not a command; see --help", Quote(Join(options.words(), " ")));
  TRY(options.Restrict(kCommonFlags + command->flags, command->name));
  TRY(options.AddEnvironmentAndConfig(kConnectionFlags));
  options.AddFallbacks(kCommonFlags + command->flags);

  Invocation call(options, TRY(ArgumentsOf(*command, options.words())));
  TRY(command->run(call));
  return call.healthy();
}

}  // namespace
}  // namespace idlease

int main(int argc, char** argv) {
  using namespace idlease;
  const std::span arguments(argv + 1, argv + argc);
  const Result<bool> healthy = Run(arguments);
  if (healthy) return *healthy ? 0 : 1;
  // The options may be the very thing that could not be parsed.
  const bool json = std::ranges::contains(arguments, std::string_view("--json"));
  Invocation::Remark(json ? ToJson(ErrorReply{healthy.error()}) : "idlease: " + healthy.error().message);
  return Describe(healthy.error().code).exit_status;
}
