#include "agent/shell/generation_counter.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <boost/endian/conversion.hpp>

#include "common/io/log.h"

namespace idlease {
namespace {

// From the kernel's vmclock-abi.h. A device without this magic number is SysGenID, which holds the counter
// alone.
constexpr std::uint32_t kVmClockMagic = 0x4b4c4356;
constexpr std::size_t kFlagsOffset = 24;
constexpr std::size_t kCounterOffset = 104;  // Its low half is enough to see a change.
constexpr std::uint64_t kHasCounter = 1 << 8;
constexpr std::size_t kMappedBytes = kCounterOffset + sizeof(std::uint64_t);

}  // namespace

Result<GenerationCounter> GenerationCounter::Open(const std::optional<Path>& device) {
  if (device) return Map(*device);
  for (const Path usual : {"/dev/vmclock0", "/dev/sysgenid"}) {
    if (!idlease::Exists(usual)) continue;
    Result<GenerationCounter> counter = Map(usual);
    if (counter) return counter;
    Log(counter.error().message + "; without it, only an allocator can tell that this machine was cloned");
  }
  return GenerationCounter();
}

Result<GenerationCounter> GenerationCounter::Map(const Path& device) {
  const Descriptor file(open(device.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.number(), &status) != 0) return SystemError(ErrorCode::kInvalid, "open", device);
  if (S_ISREG(status.st_mode) && status.st_size == 0)
    return Fail(ErrorCode::kInvalid, "{} is empty", device.string());
  void* const page = mmap(nullptr, kMappedBytes, PROT_READ, MAP_SHARED, file.number(), 0);
  if (page == MAP_FAILED) return SystemError(ErrorCode::kInvalid, "map", device);
  GenerationCounter counter;
  counter.page_.reset(page);

  const auto* bytes = static_cast<const unsigned char*>(page);
  if (boost::endian::load_little_u32(bytes) == kVmClockMagic) {
    if ((boost::endian::load_little_u64(bytes + kFlagsOffset) & kHasCounter) == 0)
      return Fail(ErrorCode::kInvalid, "{} has no generation counter", device.string());
    bytes += kCounterOffset;
  }
  counter.word_ = reinterpret_cast<const std::uint32_t*>(bytes);
  counter.last_ = counter.Read();
  return counter;
}

void GenerationCounter::Unmap::operator()(void* page) const { munmap(page, kMappedBytes); }

}  // namespace idlease
