// Preloaded before libfaketime, which shifts an absolute timerfd by the wall clock's offset even when the
// timer is monotonic. Asio arms one that way when a timer is overdue, and would never wake again.
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" int timerfd_settime(int descriptor, int flags, const itimerspec* value, itimerspec* old) noexcept {
  return static_cast<int>(syscall(SYS_timerfd_settime, descriptor, flags, value, old));
}
