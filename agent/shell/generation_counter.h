#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "common/io/files.h"

namespace idlease {

// A number that the hypervisor changes whenever it restores this virtual machine from a snapshot. Reading it
// takes no system call.
class GenerationCounter {
 public:
  // Without a `device` it tries /dev/vmclock0 and /dev/sysgenid, and never changes if neither can be had.
  static Result<GenerationCounter> Open(const std::optional<Path>& device);

  // Whether it has changed since the last call.
  bool HasChanged() {
    const std::uint32_t now = word_ != nullptr ? Read() : last_;
    return std::exchange(last_, now) != now;
  }
  bool Exists() const { return word_ != nullptr; }

 private:
  struct Unmap {
    void operator()(void* page) const;
  };

  static Result<GenerationCounter> Map(const Path& device);
  std::uint32_t Read() const { return __atomic_load_n(word_, __ATOMIC_ACQUIRE); }

  std::unique_ptr<void, Unmap> page_;
  const std::uint32_t* word_ = nullptr;
  std::uint32_t last_ = 0;
};

}  // namespace idlease
