#include "tests/support/process.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "common/base/text.h"
#include "common/io/host.h"
#include "tests/support/must.h"

namespace idlease::test {

namespace {

// A field of statm(5), in bytes.
std::int64_t MemoryFigure(pid_t pid, std::size_t field) {
  const std::string pages = Contents(fmt::format("/proc/{}/statm", pid));
  return Must(ParseInteger(Split(pages, ' ').at(field), 0)) * sysconf(_SC_PAGESIZE);
}

}  // namespace

Words operator+(Words a, const Words& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Path SourcePath(std::string_view relative) { return Path(IDLEASE_SOURCE_DIR) / relative; }
Path BuildPath(std::string_view relative) { return ProgramPath("..") / relative; }

std::string FaketimeLibraries() { return IDLEASE_CLOCK_LIBRARIES; }

Words Lines(std::string_view text) {
  const std::vector<std::string_view> lines = Split(Trim(text), '\n');
  return Trim(text).empty() ? Words() : Words(lines.begin(), lines.end());
}

Path ProgramPath(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

void WriteFile(const Path& path, std::string_view contents) {
  std::ofstream(path, std::ios::binary) << contents;
}
std::string Contents(const Path& path) { return Must(ReadFile(path, kMaxArchiveBytes)); }

bool Eventually(const std::function<bool()>& condition, Duration limit) {
  const BootTime began = ReadBootClock();
  while (!condition()) {
    const auto waited = ReadBootClock() - began;
    if (waited > limit) return false;
    std::this_thread::sleep_for(waited < 200ms ? 2ms : 50ms);
  }
  return true;
}

int ReservePort() {
  static std::vector<Descriptor> claims;
  for (;;) {
    // Below the ports that the kernel gives to clients. An abstract socket's name is the claim.
    const auto port = static_cast<std::uint16_t>(12'000 + RandomSeed() % 18'000);
    sockaddr_un name{.sun_family = AF_UNIX};
    fmt::format_to(name.sun_path + 1, "idlease-test-port-{}", port);
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    Descriptor claim(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (bind(claim.number(), reinterpret_cast<const sockaddr*>(&name), sizeof(name)) == 0 &&
        bind(probe.number(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0) {
      claims.push_back(std::move(claim));
      return port;
    }
  }
}

TemporaryDirectory::TemporaryDirectory(const Path& parent) {
  std::string path = parent / "idlease-XXXXXX";
  CHECK(mkdtemp(path.data()) != nullptr);
  path_ = path;
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void Process::Start(const std::optional<Path>& errors) {
  if (IsRunning()) return;
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const auto open_log = [](const Path& path) {
    return Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  };
  const Descriptor out = open_log(log_);
  const Descriptor err = open_log(errors.value_or(log_));
  pid_ = fork();
  CHECK(pid_ >= 0);
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(out.number(), STDOUT_FILENO);
  dup2(err.number(), STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  execvp(arguments[0], arguments.data());
  _exit(127);
}

void Process::Signal(int signal) const {
  if (pid_ > 0) kill(pid_, signal);
}

void Process::Kill() {
  Signal(SIGKILL);
  Wait();
}

int Process::Wait() {
  if (rusage usage{}; pid_ > 0 && wait4(std::exchange(pid_, 0), &status_, 0, &usage) > 0)
    last_peak_bytes_ = usage.ru_maxrss * std::int64_t{kKiB};
  return WIFEXITED(status_) ? WEXITSTATUS(status_) : 128 + WTERMSIG(status_);
}

int Process::Stop() {
  Signal(SIGTERM);
  return Wait();
}

void Process::Restart() {
  Kill();
  Start();
}

bool Process::IsRunning() {
  if (pid_ > 0 && waitpid(pid_, &status_, WNOHANG) == pid_) pid_ = 0;
  return pid_ > 0;
}

std::int64_t Process::ResidentBytes() const { return MemoryFigure(pid_, 1); }

std::int64_t Process::PeakResidentBytes() const {
  if (pid_ == 0) return last_peak_bytes_;
  constexpr std::string_view kField = "VmHWM:";
  const std::string status = Contents(fmt::format("/proc/{}/status", pid_));
  return std::stoll(status.substr(status.find(kField) + kField.size())) * std::int64_t{kKiB};
}

void Process::CapMemory(std::size_t growth) const {
  const rlim_t bytes = static_cast<rlim_t>(MemoryFigure(pid_, 5)) + growth;
  const rlimit cap{bytes, bytes};
  CHECK(prlimit(pid_, RLIMIT_DATA, &cap, nullptr) == 0);
}

Output Execute(const Words& command) {
  const TemporaryDirectory directory;
  Process process(command, directory / "out");
  process.Start(directory / "err");
  const int status = process.Wait();
  return {status, process.Log(), Contents(directory / "err")};
}

std::string MustExecute(const Words& command) {
  const Output output = Execute(command);
  if (output.status == 0) return output.out;
  throw std::runtime_error(
      fmt::format("`{}` gave {}: {}{}", Join(command, " "), output.status, output.out, output.err));
}

}  // namespace idlease::test
