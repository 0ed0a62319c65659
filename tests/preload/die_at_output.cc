// Preloaded into the command. Kills it just before its $DIE_AT_STEP-th send, write, sync, link or rename.
#include <dlfcn.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace {

long steps_left = std::strtol(secure_getenv("DIE_AT_STEP"), nullptr, 10);

template <typename Returned, typename... Arguments>
Returned Step(const char* name, Arguments... arguments) {
  if (--steps_left == 0) raise(SIGKILL);
  return reinterpret_cast<Returned (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved.
extern "C" ssize_t sendmsg(int socket, const msghdr* message, int flags) {
  return Step<ssize_t>("sendmsg", socket, message, flags);
}
extern "C" ssize_t write(int file, const void* bytes, size_t size) {
  return Step<ssize_t>("write", file, bytes, size);
}
extern "C" int fsync(int file) { return Step<int>("fsync", file); }
extern "C" int linkat(int from_directory, const char* from, int to_directory, const char* to,
                      int flags) noexcept {
  return Step<int>("linkat", from_directory, from, to_directory, to, flags);
}
extern "C" int rename(const char* from, const char* to) noexcept { return Step<int>("rename", from, to); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
