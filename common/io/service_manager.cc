#include "common/io/service_manager.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <thread>

#include "common/io/unix_socket.h"

namespace idlease {
namespace {

// The protocol is one datagram. libsystemd would load five more libraries into every agent to send it.
void Notify(std::string_view state) {
  const char* const path = secure_getenv("NOTIFY_SOCKET");
  if (path == nullptr || !CheckSocketPath(path)) return;
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const std::size_t length = std::string_view(path).copy(address.sun_path, sizeof(address.sun_path));
  if (path[0] == '@') address.sun_path[0] = '\0';
  const Descriptor sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sendto(sender.number(), state.data(), state.size(), MSG_NOSIGNAL,
         reinterpret_cast<const sockaddr*>(&address),
         static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length));
}

// Goes on in a new process, once init has adopted that. systemd waits only for a main process that was its
// own child when it was named. It sends any other SIGKILL straight after SIGTERM.
Result<void> BecomeOrphan() {
  const pid_t parent = getpid();
  if (daemon(/*nochdir=*/1, /*noclose=*/1) != 0)
    return SystemError(ErrorCode::kRefused, "fork for", "--background");
  while (getppid() == parent) std::this_thread::sleep_for(1ms);
  return {};
}

}  // namespace

void NotifyReady() { Notify(fmt::format("MAINPID={}\nREADY=1", getpid())); }

void NotifyStopping() { Notify("STOPPING=1"); }

Result<std::function<void()>> GoToBackground() {
  std::array<int, 2> ends{};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) return SystemError(ErrorCode::kRefused, "fork for", "--background");
  const Descriptor reader(ends[0]);
  if (child == 0) {
    TRY(BecomeOrphan());
    // The pipe stays open until then, or until this process has logged its failure and ended.
    return [writer = ends[1]] { std::ignore = WriteAll(Descriptor(writer).number(), "!", "the parent"); };
  }
  close(ends[1]);
  waitpid(child, nullptr, 0);
  char word = 0;
  _exit(read(reader.number(), &word, 1) == 1 ? 0 : 1);
}

}  // namespace idlease
