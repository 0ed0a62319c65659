// Takes IDs on both sides of many forks, and prints each on a line. It is a program of its own so that tests
// can run it under an emulator. Usage: forking_caller [OPTION...]
//   --refuse-advice  The kernel refuses MADV_WIPEONFORK.
//   --no-handlers    Fork without running the pthread_atfork handlers.
//   --busy           Other threads use, open and close cursors all the while.
#include <idlease/client.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <set>
#include <thread>
#include <vector>

namespace {

constexpr int kForks = 20;
constexpr int kIdsAtOnce = 50;  // Their lines fit in PIPE_BUF, so those of two processes never mix.

void Require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "cannot %s\n", what);
  _exit(1);
}

void RefuseAdvice() {
  constexpr std::uint32_t kAdvice =
      offsetof(seccomp_data, args[2]) + (std::endian::native == std::endian::big ? 4 : 0);
  auto filter = std::to_array<sock_filter>({
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, kAdvice),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, MADV_WIPEONFORK, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  });
  const sock_fprog program{filter.size(), filter.data()};
  Require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
              prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0,
          "install the filter");
  Require(madvise(nullptr, 0, MADV_WIPEONFORK) != 0, "make the kernel refuse the advice");
}

void PrintIds() {
  static idlease::Cursor numbers("orders");
  static idlease::Cursor texts("links");
  std::string lines;
  for (int i = 0; i < kIdsAtOnce; ++i)
    lines += std::to_string(numbers.Next()) + "\nlink-" + texts.NextText() + '\n';
  lines += std::to_string(idlease::Cursor("orders").Next()) + '\n';
  Require(write(STDOUT_FILENO, lines.data(), lines.size()) == std::ssize(lines), "print");
}

// The child does the same in its turn, down to the last of the generations.
void PrintAcrossFork(pid_t (*spawn)(), int generations) {
  const pid_t child = spawn();
  Require(child >= 0, "fork");
  PrintIds();
  if (child == 0) {
    if (generations > 1) PrintAcrossFork(spawn, generations - 1);
    _exit(0);
  }
  int status = 0;
  Require(waitpid(child, &status, 0) == child && status == 0, "get IDs in a child");
}

}  // namespace

int main(int argc, char** argv) {
  const std::set<std::string_view> options(argv + 1, argv + argc);
  if (options.contains("--refuse-advice")) RefuseAdvice();
  Require(pthread_atfork(nullptr, nullptr, PrintIds) == 0, "register a handler");
  PrintIds();

  std::vector<std::jthread> threads;
  while (options.contains("--busy") && threads.size() < 2) {
    threads.emplace_back([](const std::stop_token& stop) {
      while (!stop.stop_requested()) PrintIds();
    });
  }
  for (int i = 0; i < kForks; ++i) PrintAcrossFork(options.contains("--no-handlers") ? _Fork : fork, 2);
}
