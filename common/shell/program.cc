#include "common/shell/program.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <csignal>

namespace idlease {

const std::string_view kVersion = IDLEASE_VERSION;

namespace {

Result<void> Run(const Daemon& daemon, std::span<char*> arguments) {
  const Flags configurable = daemon.flags + Flags{kConfigFlag};
  const Flags all = configurable + Flags{{"check-config", "", "check the options and exit"}} + kInfoFlags;
  Options options = TRY(Options::Parse(all, arguments));
  const std::string help = fmt::format(
      "{}\nOptions:\n{}\nEach option is also a variable, such as IDLEASE_CONFIG for --config. A flag wins "
      "over "
      "a\nvariable, and a variable over the config file.\n",
      daemon.usage, DescribeFlags(all));
  if (AnswerInfoFlags(options, daemon.name, help)) return {};
  TRY(options.Restrict(all, daemon.name));
  TRY(options.AddEnvironmentAndConfig(configurable));
  options.AddFallbacks(configurable);

  spdlog::set_default_logger(spdlog::stderr_logger_mt(std::string(daemon.name)));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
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
  const Result<void> result = Run(daemon, arguments);
  if (result) return 0;
  fmt::print(stderr, "{}: {}\n", daemon.name, result.error().message);
  return Describe(result.error().code).exit_status;
}

void Log(std::string_view message) { spdlog::info("{}", message); }

void ProblemLog::Update(std::vector<Problem> problems) {
  // Messages carry changing figures, so they do not tell problems apart.
  const auto is_among = [](const Problem& problem, const std::vector<Problem>& others) {
    return std::ranges::any_of(others, [&](const Problem& other) {
      return other.code == problem.code && other.subject == problem.subject;
    });
  };
  for (const Problem& problem : known_) {
    if (!is_among(problem, problems)) spdlog::info("{} ({}) has passed", problem.code, problem.subject);
  }
  for (const Problem& problem : problems) {
    if (!is_among(problem, known_))
      spdlog::warn("{} ({}): {}", problem.code, problem.subject, problem.message);
  }
  known_ = std::move(problems);
}

}  // namespace idlease
