#include "cli/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "common/base/text.h"

namespace idlease {
namespace {

std::vector<char*> OtherVariables() {
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("IDLEASE_")) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  return variables;
}

[[noreturn]] void Become(char* const* words, char* const* variables, int log, pid_t parent) {
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  if (setsid() >= 0 && prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent &&
      dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0)
    execve(words[0], words, variables);
  std::perror(words[0]);
  _exit(1);
}

}  // namespace

Result<Child> Child::Start(const Path& program, std::vector<std::string> arguments, const Path& log) {
  const Descriptor output(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!output) return SystemError(ErrorCode::kRefused, "write", log);
  arguments.insert(arguments.begin(), program);
  std::vector<char*> words(arguments.size() + 1);
  std::ranges::transform(arguments, words.begin(), [](std::string& word) { return word.data(); });
  const std::vector<char*> variables = OtherVariables();

  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid == 0) Become(words.data(), variables.data(), output.number(), parent);
  if (pid < 0) return SystemError(ErrorCode::kRefused, "start", program);
  return Child(pid, program.filename(), log);
}

Child::~Child() {
  if (pid_ != 0 && kill(pid_, SIGTERM) == 0) waitpid(pid_, nullptr, 0);
}

Result<void> Child::CheckRunning() {
  int status = 0;
  if (pid_ != 0 && waitpid(pid_, &status, WNOHANG) == 0) return {};
  pid_ = 0;
  return DescribeEnd(status);
}

Result<void> Child::AwaitSuccess() {
  int status = 0;
  if (waitpid(std::exchange(pid_, 0), &status, 0) > 0 && status == 0) return {};
  return DescribeEnd(status);
}

Failure Child::DescribeEnd(int status) const {
  if (WIFSIGNALED(status))
    return Fail(ErrorCode::kRefused, "{} was killed by SIG{}", name_, sigabbrev_np(WTERMSIG(status)));
  std::string last = "nothing";
  std::ignore = ForEachLine(log_, [&](std::string_view line) -> Result<void> {
    last = line;
    return {};
  });
  return Fail(ErrorCode::kRefused, "{} has stopped, and its log {} ends with: {}", name_, log_.string(),
              last);
}

}  // namespace idlease
