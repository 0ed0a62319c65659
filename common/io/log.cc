#include "common/io/log.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "common/api/json.h"

namespace idlease {
namespace {

LogFormat log_format = LogFormat::kText;

// `about` has the code and subject, if the entry is about a problem.
void Write(spdlog::level::level_enum level, const Problem& about) {
  if (log_format == LogFormat::kJson) {
    const std::string fields =
        about.code.empty()
            ? json::Serialize({{"message", about.message}})
            : json::Serialize({{"code", about.code}, {"subject", about.subject}, {"message", about.message}});
    spdlog::log(level, "{}", std::string_view(fields).substr(1));  // The pattern has opened the object.
    return;
  }
  std::string line = about.code.empty()
                         ? about.message
                         : fmt::format("{} ({}): {}", about.code, about.subject, about.message);
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, ' ');
  spdlog::log(level, "{}", line);
}

}  // namespace

void StartLog(LogFormat format) {
  log_format = format;
  spdlog::set_default_logger(spdlog::stderr_logger_mt("idlease"));
  spdlog::set_pattern(format == LogFormat::kJson ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v)"
                                                 : "%Y-%m-%dT%H:%M:%S.%eZ %l %v",
                      spdlog::pattern_time_type::utc);
}

void Log(std::string_view message) { Write(spdlog::level::info, {.message = std::string(message)}); }

void LogFatal(std::string_view message) { Write(spdlog::level::err, {.message = std::string(message)}); }

void ProblemLog::Update(const std::vector<Problem>& problems) {
  auto passed = std::exchange(known_, {});
  std::vector<const Problem*> appeared;
  for (const Problem& problem : problems) {
    if (known_.emplace(problem.code, problem.subject).second &&
        passed.erase({problem.code, problem.subject}) == 0)
      appeared.push_back(&problem);
  }
  for (const auto& [code, subject] : passed) Write(spdlog::level::info, {code, subject, "it has passed"});
  for (const Problem* problem : appeared) Write(spdlog::level::warn, *problem);
}

}  // namespace idlease
