#include "client/wiped_on_fork.h"

#include <pthread.h>
#include <sys/mman.h>

#include <cstdlib>
#include <mutex>

namespace idlease::client {
namespace {

// Maps zeros in place of whatever is at `address`, or anywhere if that is null. Returns null on failure.
void* MapZeros(void* address, std::size_t size) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address != nullptr ? MAP_FIXED : 0);
  void* const memory = mmap(address, size, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  madvise(memory, size, MADV_WIPEONFORK);  // If it is refused, the handler is enough for fork().
  return memory;
}

}  // namespace

// A list of every WipedMemory. The mutex is not held across a fork, where it could deadlock with the locks of
// other handlers. Instead each change is a single store, so a child finds the list whole at any moment.
struct WipedMemory::Registry {
  static Registry& Get() {
    static constinit Registry registry;
    return registry;
  }

  // A child runs handlers in the order of registration, and the program's own may take IDs. So this runs on
  // loading, at the earliest priority that is not reserved.
  [[gnu::constructor(101)]] static void WatchForForks() {
    if (pthread_atfork(nullptr, nullptr, [] { Get().WipeAll(); }) != 0) std::abort();
  }

  void Add(WipedMemory& memory) {
    const std::scoped_lock lock(mutex);
    memory.next_ = first.load();
    first = &memory;
  }

  void Remove(const WipedMemory& memory) {
    const std::scoped_lock lock(mutex);
    std::atomic<WipedMemory*>* link = &first;
    while (*link != &memory) link = &link->load()->next_;
    *link = memory.next_.load();
  }

  void WipeAll() {
    new (&mutex) std::mutex;  // The thread that held it, if any, does not exist in the child.
    for (const WipedMemory* memory = first; memory != nullptr; memory = memory->next_) {
      // To go on would be to repeat the parent's IDs.
      if (MapZeros(memory->address_, memory->size_) == nullptr) std::abort();
    }
  }

  std::mutex mutex;
  std::atomic<WipedMemory*> first = nullptr;
};

WipedMemory::WipedMemory(std::size_t size)
    : registry_(Registry::Get()), size_(size), address_(MapZeros(nullptr, size)) {
  if (address_ == nullptr) throw std::bad_alloc();
  registry_.Add(*this);
}

WipedMemory::~WipedMemory() {
  registry_.Remove(*this);
  munmap(address_, size_);
}

}  // namespace idlease::client
