// What the three programs have in common.
#pragma once

#include <string_view>
#include <vector>

#include "client/protocol.h"
#include "common/base/result.h"
#include "common/io/log.h"
#include "common/io/options.h"

namespace idlease {

extern const std::string_view kVersion;

inline const Flag kSocketDirFlag{"socket-dir", "DIR", "the directory of the agent's sockets",
                                 client::kDefaultSocketDir};
inline const Flag kMetricsFlag{"metrics-listen", "HOST:PORT",
                               "serve /metrics, /healthz and /readyz here, to anyone"};
inline const Flag kConfigFlag{"config", "FILE", "a file of `key = value` lines, with these flags as keys"};
inline const Flags kInfoFlags{{.name = "help", .help = "show this text", .letter = 'h'},
                              {.name = "version", .help = "show the version"}};

// Answers --help or --version. False if neither was given.
bool AnswerInfoFlags(const Options& options, std::string_view program, std::string_view help);

struct Daemon {
  std::string_view name;
  std::string_view usage;
  Flags flags;
  // With `check_only`, it validates the options and the files that they name, and starts nothing.
  Result<void> (*run)(const Options& options, bool check_only);
};

// Reads the options from all their sources, starts the log and runs `daemon`. Returns the exit status.
int RunDaemon(const Daemon& daemon, std::span<char*> arguments);

}  // namespace idlease
