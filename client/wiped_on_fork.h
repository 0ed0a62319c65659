#pragma once

#include <atomic>
#include <cstddef>
#include <new>

namespace idlease::client {

// Memory that a forked child finds zeroed. A page costs nothing until it is touched.
//
// The kernel does the wiping (MADV_WIPEONFORK), however the child was made. But some sandboxes refuse that
// advice, and qemu-user accepts and ignores it, so a pthread_atfork handler always wipes the memory too.
class WipedMemory {
 public:
  explicit WipedMemory(std::size_t size);
  WipedMemory(const WipedMemory&) = delete;
  ~WipedMemory();

  void* address() const { return address_; }

 private:
  struct Registry;

  // The program may hold several copies of this library, and another may be the one that destroys this.
  Registry& registry_;
  const std::size_t size_;
  void* const address_;
  std::atomic<WipedMemory*> next_ = nullptr;
};

// A T in such memory. All zero bytes must be a valid T.
template <typename T>
class WipedOnFork {
 public:
  WipedOnFork() { new (memory_.address()) T; }
  ~WipedOnFork() { (**this).~T(); }

  T& operator*() const { return *static_cast<T*>(memory_.address()); }
  T* operator->() const { return &**this; }

 private:
  WipedMemory memory_{sizeof(T)};
};

}  // namespace idlease::client
