#include "agent/shell/recall_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>

namespace idlease {

Result<RecallFile> RecallFile::Open(const Path& path) {
  constexpr mode_t kMode = 0644;  // Whatever the umask: it holds no secret, and every caller needs it.
  const Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, kMode));
  if (!file || fchmod(file.number(), kMode) != 0) return SystemError(ErrorCode::kRefused, "open", path);
  // Allocated now, since a write through the mapping could not report a full disk.
  errno = posix_fallocate(file.number(), 0, sizeof(std::uint64_t));
  if (errno != 0) return SystemError(ErrorCode::kRefused, "write", path);
  void* word = mmap(nullptr, sizeof(std::uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED, file.number(), 0);
  if (word == MAP_FAILED) return SystemError(ErrorCode::kRefused, "map", path);
  return RecallFile(word);
}

void RecallFile::Unmap::operator()(std::uint64_t* word) const { munmap(word, sizeof(*word)); }

}  // namespace idlease
