#include "client/lane_table.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <limits>
#include <utility>

#include "client/link.h"

namespace idlease::client {
namespace {

// A thread that has no lane searches this far at every call.
constexpr std::size_t kMostProbes = 32;
// The recall word counts up from zero, and never gets here.
constexpr std::uint64_t kNoPass = std::numeric_limits<std::uint64_t>::max();

// Threads that are reading `word` see the old page or the new. MAP_FIXED would leave them none if it failed.
void MapOver(Word& word, const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) throw SystemError("open", path);
  struct stat status{};
  const bool whole = fstat(file, &status) == 0 && std::cmp_greater_equal(status.st_size, sizeof(word));
  void* const page = whole ? mmap(nullptr, sizeof(word), PROT_READ, MAP_SHARED, file, 0) : MAP_FAILED;
  close(file);
  if (page != MAP_FAILED) {
    if (mremap(page, sizeof(word), sizeof(word), MREMAP_MAYMOVE | MREMAP_FIXED, &word) != MAP_FAILED) return;
    munmap(page, sizeof(word));
  }
  throw Error(IDLEASE_UNAVAILABLE, "cannot map " + path + "; restart the agent");
}

}  // namespace

Lane* LaneTable::Own() {
  const std::uint64_t thread = ThisThread();
  for (std::size_t probe = 0; probe < kMostProbes; ++probe) {
    const std::size_t index = (Lanes::Home(thread) + probe) % Lanes::kCount;
    Word& owner = lanes_->owners[index];
    std::uint64_t found = owner.Load();
    if (found == thread ||
        (found == 0 && std::atomic_ref(owner.value).compare_exchange_strong(found, thread)))
      return &lanes_->lanes[index];
  }
  return nullptr;
}

std::uint64_t LaneTable::ReadRecall() const {
  return __atomic_load_n(&lanes_->recall.value, __ATOMIC_ACQUIRE);
}

// The file may be a new one, whose word could come to equal an old pass.
void LaneTable::FollowRecall(const std::string& path) {
  for (std::size_t index = 0; index < Lanes::kCount; ++index) {
    if (lanes_->owners[index].Load() != 0) lanes_->lanes[index].pass.Store(kNoPass);
  }
  lanes_->mappings.Store(lanes_->mappings.Load() + 1);
  MapOver(lanes_->recall, path);
}

}  // namespace idlease::client
