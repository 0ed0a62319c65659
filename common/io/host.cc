#include "common/io/host.h"

#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <ctime>

#include "common/base/crypto.h"
#include "common/base/limits.h"

namespace idlease {

BootTime ReadBootClock() {
  timespec time{};
  CHECK(clock_gettime(CLOCK_BOOTTIME, &time) == 0);
  return BootTime(time.tv_sec * 1s + time.tv_nsec / 1000 * 1us);
}

WallTime ReadWallClock() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

Now ReadClocks() {
  // A pause between the two readings then makes the wall clock look slow, which the ID clock never follows
  // at once.
  const WallTime wall = ReadWallClock();
  return {ReadBootClock(), wall};
}

std::string HostName() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  CHECK(gethostname(name.data(), name.size()) == 0);
  return name.data();
}

void FillRandomly(std::span<char> bytes) {
  while (!bytes.empty()) {
    const ssize_t got = getrandom(bytes.data(), bytes.size(), 0);
    CHECK(got > 0 || errno == EINTR);
    bytes = bytes.subspan(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  }
}

std::string RandomSecret() {
  std::string bytes(32, '\0');
  FillRandomly(bytes);
  return Hex(bytes);
}

std::uint64_t RandomSeed() {
  std::uint64_t seed = 0;
  FillRandomly({reinterpret_cast<char*>(&seed), sizeof(seed)});
  return seed;
}

std::size_t RaiseConnectionLimit() {
  rlimit files{};
  CHECK(getrlimit(RLIMIT_NOFILE, &files) == 0);
  const rlimit raised{std::min<rlim_t>(files.rlim_max, kMaxConnections + kSpareDescriptors), files.rlim_max};
  if (setrlimit(RLIMIT_NOFILE, &raised) == 0) files = raised;
  return std::min(kMaxConnections, files.rlim_cur - std::min(kSpareDescriptors, files.rlim_cur / 2));
}

}  // namespace idlease
