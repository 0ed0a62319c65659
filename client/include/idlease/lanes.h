// The part of a cursor that callers compile in. Use client.h: nothing here is an interface, but all of it is
// ABI, so a change to a layout or to Home() needs a new soname.
//
// Each thread counts through IDs of its own, in a lane. It finds the lane by its thread pointer, which no two
// living threads share. Unlike thread_local, that costs the same in a module loaded with dlopen, serves any
// number of cursors, and leaves nothing to do when a thread ends: the next thread to be given the same
// pointer carries on in the lane.
#pragma once

#include <pthread.h>

#include <cstddef>
#include <cstdint>

#if defined(__x86_64__)
#define IDLEASE_READ_THREAD_POINTER "mov {%%fs:0, %0|%0, fs:0}"
#elif defined(__aarch64__)
#define IDLEASE_READ_THREAD_POINTER "mrs %0, tpidr_el0"
#endif
#define IDLEASE_LIKELY(condition) __builtin_expect(condition, true)

namespace idlease::client {

// ThisThread() is read anew at every call. Compilers assume that a function stays on one thread, but a fibre
// or a coroutine may resume on another. LikelyThread() lets them assume it, so it may be out of date.
#ifdef IDLEASE_READ_THREAD_POINTER
inline std::uintptr_t ThisThread() {
  std::uintptr_t thread;
  __asm__ volatile(IDLEASE_READ_THREAD_POINTER : "=r"(thread));
  return thread;
}
inline std::uintptr_t LikelyThread() {
  std::uintptr_t thread;
  __asm__(IDLEASE_READ_THREAD_POINTER : "=r"(thread));
  return thread;
}
#else
inline std::uintptr_t ThisThread() {
  pthread_t (*const volatile self)() = pthread_self;
  return (std::uintptr_t)self();
}
inline std::uintptr_t LikelyThread() { return (std::uintptr_t)pthread_self(); }
#endif

// A relaxed atomic. Unlike std::atomic it has no constructor, which would touch every page of a table.
struct Word {
  std::uint64_t Load() const { return __atomic_load_n(&value, __ATOMIC_RELAXED); }
  void Store(std::uint64_t fresh) { __atomic_store_n(&value, fresh, __ATOMIC_RELAXED); }

  std::uint64_t value;
};

// The IDs that one thread has in hand, on a cache line of their own. Another thread may change only `pass`.
struct alignas(64) Lane {
  Word next;
  Word end;
  Word step;
  Word consecutive_end;  // `end` if the step is 1 and there is no expiry, or else 0. It saves two loads.
  Word pass;             // The IDs are good while the recall word equals this.
  Word expiry;  // When IDs that carry the time grow too old, or else 0. Only the library reads the clock.
  Word taken;   // How many IDs it has been given since it last dropped any.
};

// All zero bytes, which a forked child finds here, are lanes with no owners and no IDs.
struct Lanes {
  static constexpr int kIndexBits = 12;
  static constexpr std::size_t kCount = std::size_t{1} << kIndexBits;
  static constexpr std::size_t kLargestPage = 65536;

  // The lane that a thread has, unless another took it first. This is Fibonacci hashing.
  static std::size_t Home(std::uint64_t thread) {
    return static_cast<std::size_t>(thread * 0x9E3779B97F4A7C15 >> (64 - kIndexBits));
  }

  bool IsRecalled(const Lane& lane) const { return RecallDifference(lane) != 0; }
  std::uint64_t RecallDifference(const Lane& lane) const {
    const std::uint64_t word = recall.Load();  // First, since passes are withdrawn before it is mapped anew.
    return word ^ lane.pass.Load();
  }

  // Fails unless this thread owns its home lane, and has a good ID there that does not carry the time.
  bool TryNext(std::int64_t& id) {
    const std::size_t home = Home(LikelyThread());
    Lane* address = &lanes[home];
    __asm__("" : "+r"(address));  // Or else GCC works it out again for each field.
    Lane& lane = *address;
    // One branch serves for both tests, since a caller's loop is bound by its branches.
    if (!IDLEASE_LIKELY(((owners[home].Load() ^ ThisThread()) | RecallDifference(lane)) == 0)) return false;
    const std::uint64_t next = lane.next.Load();
    if (IDLEASE_LIKELY(next < lane.consecutive_end.Load())) {
      lane.next.Store(next + 1);
    } else {
      if (next == lane.end.Load() || lane.expiry.Load() != 0) return false;
      lane.next.Store(next + lane.step.Load());
    }
    id = static_cast<std::int64_t>(next);
    return true;
  }

  // The agent changes this word to take IDs back. Its file is mapped over the first page.
  Word recall;
  char rest_of_page[kLargestPage - sizeof(Word)];
  Word owners[kCount];  // Thread pointers, each set once. They lie apart so that a search disturbs no lane.
  Lane lanes[kCount];
  Word mappings;  // How often a file has been mapped there, for lanes that are kept elsewhere.
};

}  // namespace idlease::client

#undef IDLEASE_LIKELY
#undef IDLEASE_READ_THREAD_POINTER
