#include "common/io/program.h"

#include <csignal>

#include "common/base/enum_names.h"

namespace idlease {

namespace {

Result<void> Run(const Daemon& daemon, std::span<char*> arguments, bool& logs_json) {
  const Flags configurable =
      daemon.flags + Flags{{"log-format", "FORMAT", "text or json", "text"}, kConfigFlag};
  const Flags all = configurable + Flags{{"check-config", "", "check the options and exit"}} + kInfoFlags;
  Options options = TRY(Options::Parse(all, arguments));
  const std::string help = fmt::format(
      "{}\nOptions:\n{}\nEach option is also an environment variable, such as IDLEASE_CONFIG for --config. A "
      "flag wins "
      "over a\nvariable, and a variable over the config file.\n",
      daemon.usage, DescribeFlags(all));
  if (AnswerInfoFlags(options, daemon.name, help)) return {};
  TRY(options.Restrict(all, daemon.name));
  TRY(options.AddEnvironmentAndConfig(configurable));
  options.AddFallbacks(configurable);

  const LogFormat format = TRY(options.Get("log-format", ParseEnum<LogFormat>));
  StartLog(format);
  logs_json = format == LogFormat::kJson;
  // A closed log pipe or a file size limit is an error to handle, not a reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  const bool check_only = options.Has("check-config");
  TRY(daemon.run(options, check_only));
  if (check_only) fmt::print("The options are valid.\n");
  return {};
}

}  // namespace

bool AnswerInfoFlags(const Options& options, std::string_view program, std::string_view help) {
  if (options.Has("help")) {
    fmt::print("{}", help);
  } else if (options.Has("version")) {
    fmt::print("{} {}\n", program, kVersion);
  }
  return options.Has("help") || options.Has("version");
}

int RunDaemon(const Daemon& daemon, std::span<char*> arguments) {
  bool logs_json = false;
  const Result<void> result = Run(daemon, arguments, logs_json);
  if (result) return 0;
  logs_json ? LogFatal(result.error().message)
            : fmt::print(stderr, "{}: {}\n", daemon.name, result.error().message);
  return Describe(result.error().code).exit_status;
}

}  // namespace idlease
