// Saves a process as a hypervisor saves a machine. On SIGUSR2 it forks a copy that stops at once, and appends
// that copy's process ID to the file that $SNAPSHOT_PIDS names. SIGCONT then restores the copy.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdlib>

namespace {

const char* pids_file = nullptr;

void Save(int) {
  const int error = errno;
  if (_Fork() == 0) {
    std::array<char, 16> line{};
    char* end = std::to_chars(line.begin(), line.end(), getpid()).ptr;
    *end++ = '\n';
    const int file = open(pids_file, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (write(file, line.data(), static_cast<std::size_t>(end - line.data())) < 0) _exit(1);
    close(file);
    raise(SIGSTOP);
  }
  errno = error;
}

[[gnu::constructor]] void Install() {
  pids_file = secure_getenv("SNAPSHOT_PIDS");
  signal(SIGUSR2, Save);
}

}  // namespace
