// libidlease across forks, with and without the kernel's help.
#include <sys/utsname.h>

#include <set>

#include "tests/integration/client/library_fixture.h"

namespace idlease::test {
namespace {

class LibraryFork : public Library {
 protected:
  LibraryFork() { deployment.Do({"sequence", "create", "links", "--kind", "code"}); }

  void ExpectUniqueIds(const Words& command) const {
    const Words ids = Lines(MustExecute(Words{"env", "IDLEASE_SOCKET_DIR=" + directory} + command));
    EXPECT_GT(ids.size(), 8'000U);
    EXPECT_EQ(ids.size() - std::set(ids.begin(), ids.end()).size(), 0U) << "duplicates among " << ids.size();
  }

  const std::string caller = ProgramPath("forking_caller");
};

TEST_F(LibraryFork, IsSafeWhileOtherThreadsAreInsideCalls) { ExpectUniqueIds({caller, "--busy"}); }

TEST_F(LibraryFork, IsSafeWhenNoHandlerRuns) { ExpectUniqueIds({caller, "--no-handlers"}); }

TEST_F(LibraryFork, IsSafeWhereTheKernelRefusesToWipe) {
  ExpectUniqueIds({caller, "--refuse-advice"});
  ExpectUniqueIds({caller, "--refuse-advice", "--busy"});
}

TEST_F(LibraryFork, IsSafeUnderQemuUser) {
  utsname host{};
  ASSERT_EQ(uname(&host), 0);
  const std::string emulator = std::string("qemu-") + host.machine;
  ExpectUniqueIds({emulator, caller});
  ExpectUniqueIds({emulator, caller, "--busy"});
}

}  // namespace
}  // namespace idlease::test
