// Preloaded into an agent. Kills it just before its $DIE_AT_STEP-th send or receive on the channel of a
// takeover, whose calls alone pass MSG_DONTWAIT.
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace {

ssize_t Step(long call, int socket, const msghdr* message, int flags) {
  static long steps_left = std::strtol(secure_getenv("DIE_AT_STEP"), nullptr, 10);
  if ((flags & MSG_DONTWAIT) != 0 && --steps_left == 0) raise(SIGKILL);
  return syscall(call, socket, message, flags);
}

}  // namespace

extern "C" ssize_t sendmsg(int socket, const msghdr* message, int flags) {
  return Step(SYS_sendmsg, socket, message, flags);
}
extern "C" ssize_t recvmsg(int socket, msghdr* message, int flags) {
  return Step(SYS_recvmsg, socket, message, flags);
}
