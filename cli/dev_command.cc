// `idlease dev`: a cluster of one allocator and one agent, for development.
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>

#include "cli/child.h"
#include "cli/command.h"
#include "client/link.h"
#include "client/protocol.h"
#include "common/api/sequences.h"
#include "common/base/names.h"
#include "common/io/host.h"
#include "common/io/same_file.h"

namespace idlease {
namespace {

constexpr std::uint16_t kUsualPort = 7420;
constexpr Duration kStartTimeout = 30s;
constexpr Duration kStartPoll = 5ms;
constexpr Duration kDirectoryPoll = 100ms;
constexpr std::string_view kLockFile = "dev.lock";
// The longest name that the agent gives a socket has fewer characters than this.
constexpr std::size_t kRoomForSocketName = 17;

// The signals that end the run, or tell of a child's end. They wait until they are asked for.
class Signals {
 public:
  Signals() {
    sigemptyset(&set_);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGCHLD}) sigaddset(&set_, signal);
    pthread_sigmask(SIG_BLOCK, &set_, nullptr);
  }

  bool AwaitStop(Duration limit) const {
    const timespec timeout{limit / 1s, std::chrono::nanoseconds(limit % 1s).count()};
    const int signal = sigtimedwait(&set_, nullptr, &timeout);
    return signal > 0 && signal != SIGCHLD;
  }

 private:
  sigset_t set_{};
};

Result<Path> ChooseDirectory(const Options& options) {
  const char* const state_home = secure_getenv("XDG_STATE_HOME");
  const char* const home = secure_getenv("HOME");
  const Path chosen = options.Has("dir")                             ? Path(TRY(options.Require("dir")))
                      : state_home != nullptr && *state_home != '\0' ? Path(state_home) / "idlease-dev"
                      : home != nullptr && *home != '\0'             ? Path(home) / ".local/state/idlease-dev"
                                                                     : Path();
  if (chosen.empty()) return Fail(ErrorCode::kInvalid, "give --dir, the directory to keep its state in");
  std::error_code ignored;
  Path directory = (std::filesystem::absolute(chosen, ignored) / "").lexically_normal().parent_path();
  if (constexpr std::size_t kMost = sizeof(sockaddr_un::sun_path) - kRoomForSocketName;
      directory.native().size() > kMost) {
    return Fail(ErrorCode::kInvalid,
                "{} is too long a path to hold sockets; give a --dir of at most {} bytes", directory.string(),
                kMost);
  }
  return directory;
}

// The port, or any if it is 0. Empty if it is in use.
std::optional<std::uint16_t> TryPort(std::uint16_t port) {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int yes = 1;
  setsockopt(probe.number(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  if (bind(probe.number(), generic, size) != 0 || getsockname(probe.number(), generic, &size) != 0)
    return std::nullopt;
  return ntohs(address.sin_port);
}

Result<std::uint16_t> ChoosePort(const Options& options) {
  if (!options.Has("port"))
    return TryPort(kUsualPort).or_else([] { return TryPort(0); }).value_or(kUsualPort);
  const auto port = static_cast<std::uint16_t>(
      TRY(options.Get("port", [](std::string_view text) { return ParseInteger(text, 1, UINT16_MAX); })));
  if (TryPort(port)) return port;
  return Fail(ErrorCode::kRefused, "port {} is in use; stop what uses it, or give another --port", port);
}

Result<Path> FindProgram(std::string_view name) {
  std::error_code ignored;
  Path program = std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename(name);
  if (Exists(program)) return program;
  return Fail(ErrorCode::kRefused, "there is no {}; install the package {}", program.string(), name);
}

Result<void> CreateIfMissing(ApiClient& api, const std::vector<std::string>& names) {
  const SequenceList existing = TRY(api.Await(0, ListSequences(), kCommandTimeout));
  for (const std::string& name : names) {
    if (!std::ranges::contains(existing.sequences, name, &SequenceInfo::name))
      TRY(api.Await(0, CreateSequence{.name = name}, kCommandTimeout));
  }
  return {};
}

// Fails with kUnavailable while the allocator is still starting.
Result<void> CheckOpen(ApiClient& api) {
  const Status status = TRY(api.Await(0, GetStatus(), kCommandTimeout));
  const auto stop = std::ranges::find_if(status.problems, StopsAllocator);
  if (stop == status.problems.end()) return {};
  const bool passes =
      stop->code == "store_checking" || stop->code == "store_waiting" || stop->code == "store_connecting";
  return Failure{passes ? ErrorCode::kUnavailable : ErrorCode::kFrozen, stop->message};
}

// `command` is PING for an agent that only has to be listening, and ID.READY for one that has to be serving.
Result<void> CheckAgent(const Path& directory, std::string_view command) try {
  client::Link link;
  link.Open(directory);
  link.Send({command});
  link.Receive(client::ReadClock() + 1s);
  return {};
} catch (const Error& error) {
  return Failure{ErrorCode::kUnavailable, error.what()};
}

std::string ForShell(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + '\'';
}

class DevCluster {
 public:
  DevCluster(Path directory, Descriptor lock, std::uint16_t port)
      : directory_(std::move(directory)),
        lock_(std::move(lock)),
        address_(fmt::format("127.0.0.1:{}", port)) {}

  Result<void> Run(const Invocation& call) {
    const Path allocator = TRY(FindProgram("idlease-allocator"));
    const Path agent = TRY(FindProgram("idlease-agent"));
    TRY(TRY(Start(allocator, {"init", "--if-needed", "--state-dir", state_})).AwaitSuccess());
    allocator_.emplace(TRY(Start(allocator, {"--dev", "--state-dir", state_, "--listen", address_})));

    EventLoop loop;
    ApiClient api(loop, TRY(Access()));
    const Result<void> open = Await([&] { return CheckOpen(api); });
    // The user needs the allocator to go on running, in order to recover it.
    if (open.Is(ErrorCode::kFrozen)) Invocation::Remark("idlease: " + open.error().message);
    if (!open.Is(ErrorCode::kFrozen)) TRY(open);
    if (open && !stopping_) TRY(CreateIfMissing(api, call.arguments()));

    std::vector<std::string> options{"--allocator",          Url(),          "--token-file",
                                     state_ / "agent.token", "--socket-dir", directory_};
    if (const std::optional<std::string> file = call.options().Find("agent-config"))
      options.append_range(std::array<std::string, 2>{"--config", *file});
    agent_.emplace(TRY(Start(agent, options)));
    TRY(Await([&] { return CheckAgent(directory_, open ? "ID.READY" : "PING"); }));
    if (!stopping_) TRY(Announce(call));
    while (!stopping_) TRY(Watch(kDirectoryPoll));
    return {};
  }

 private:
  std::string Url() const { return "http://" + address_; }

  Result<Child> Start(const Path& program, std::vector<std::string> arguments) const {
    return Child::Start(program, std::move(arguments), directory_ / program.filename().concat(".log"));
  }

  Result<ApiAccess> Access() const {
    std::array<std::string, 2> words{"--allocator=" + Url(),
                                     "--token-file=" + (state_ / "admin.token").string()};
    std::array arguments{words[0].data(), words[1].data()};
    return ApiAccess::From(TRY(Options::Parse({{"allocator", "URL"}, {"token-file", "FILE"}}, arguments)));
  }

  Result<void> Watch(Duration limit) {
    stopping_ = signals_.AwaitStop(limit);
    if (!IsFileAt(lock_, directory_ / kLockFile))
      return Fail(ErrorCode::kRefused,
                  "{} was deleted or moved, so this has stopped. A new one starts again from 1",
                  directory_.string());
    TRY(allocator_->CheckRunning());
    return agent_ ? agent_->CheckRunning() : Result<void>();
  }

  Result<void> Await(const std::function<Result<void>()>& check) {
    for (const BootTime deadline = ReadBootClock() + kStartTimeout; !stopping_;) {
      Result<void> outcome = check();
      if ((!outcome.Is(ErrorCode::kUnreachable) && !outcome.Is(ErrorCode::kUnavailable)) ||
          ReadBootClock() >= deadline)
        return outcome;
      TRY(Watch(kStartPoll));
    }
    return {};
  }

  Result<void> Announce(const Invocation& call) const {
    const SettingFlags variables{{"IDLEASE_SOCKET_DIR", directory_},
                                 {"IDLEASE_ALLOCATOR", Url()},
                                 {"IDLEASE_TOKEN_FILE", state_ / "admin.token"}};
    return call.Show(variables, [&](const SettingFlags&) {
      std::string exports;
      for (const auto& [name, value] : variables) exports += fmt::format(" {}={}", name, ForShell(value));
      return fmt::format(
          "idlease is running until Ctrl-C, with its state and logs in {}. In another terminal:\n\n"
          "  export{}\n  idlease next {}\n\nThe status page is at {}/, and its token is in {}\n",
          directory_.string(), exports, call.FindArgument(0).value_or("uuid7"), Url(),
          (state_ / "viewer.token").string());
    });
  }

  const Signals signals_;
  const Path directory_;
  const Descriptor lock_;
  const Path state_ = directory_ / "allocator";
  const std::string address_;
  bool stopping_ = false;
  std::optional<Child> allocator_;
  std::optional<Child> agent_;  // It stops first, so that it can release its worker IDs.
};

Result<void> Dev(Invocation& call) {
  if (call.options().Source("socket-dir") == "--socket-dir" &&
      call.options().Find("socket-dir") != client::kDefaultSocketDir)
    return Fail(ErrorCode::kInvalid,
                "`idlease dev` takes --dir, and keeps its sockets there; leave out --socket-dir");
  for (const std::string& name : call.arguments()) TRY(CheckSequenceName(name));
  const Path directory = TRY(ChooseDirectory(call.options()));
  using enum std::filesystem::perms;
  TRY(MakeDirectory(directory, owner_all | group_read | group_exec));
  Result<Descriptor> lock = LockFile(directory / kLockFile);
  if (lock.Is(ErrorCode::kRefused))
    return Fail(ErrorCode::kRefused,
                "`idlease dev` is already running in {}; use that one, or give another --dir",
                directory.string());
  if (!lock) return lock.error();
  const std::uint16_t port = TRY(ChoosePort(call.options()));
  return DevCluster(directory, *std::move(lock), port).Run(call);
}

}  // namespace

Commands DevCommands() {
  return {{"dev",
           "[NAME...]",
           "run a local idlease with these range sequences, until Ctrl-C",
           {{"dir", "DIR", "where it keeps its state and its sockets (default ~/.local/state/idlease-dev)"},
            {"port", "PORT", "the allocator's port (default 7420, or another if that is in use)"},
            {"agent-config", "FILE", "a config file with more options for the agent"}},
           Dev}};
}

}  // namespace idlease
