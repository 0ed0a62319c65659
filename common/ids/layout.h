#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/time.h"

namespace idlease {

struct Bits {
  int time = 0;
  int datacenter = 0;
  int worker = 0;
  int counter = 0;

  bool operator==(const Bits&) const = default;
};

struct SnowflakeParts {
  WallTime time;
  int datacenter = 0;
  int worker = 0;
  std::int64_t counter = 0;
};

// How a Snowflake ID packs its fields. A slot is a datacenter and a worker ID taken together.
struct Layout {
  std::string_view name;  // The built-in layout that this one starts from.
  Bits bits;
  Duration tick;
  WallTime epoch;
  std::int64_t cap = 0;  // No ID is larger, whatever the bits could hold.

  bool operator==(const Layout&) const = default;

  std::int64_t Max() const;
  int Datacenters() const { return 1 << bits.datacenter; }
  int Workers() const { return 1 << bits.worker; }
  std::int64_t IdsPerTick() const { return std::int64_t{1} << bits.counter; }

  int Slot(int datacenter, int worker) const { return (datacenter << bits.worker) | worker; }
  int DatacenterOf(int slot) const { return slot >> bits.worker; }
  int WorkerOf(int slot) const { return slot & (Workers() - 1); }

  // The tick that `time` falls in, and the first that starts at or after it. Neither is below zero.
  std::int64_t TickAt(WallTime time) const { return std::max(time - epoch, 0ms) / tick; }
  std::int64_t TickFrom(WallTime time) const { return TickAt(time + tick - 1ms); }
  WallTime StartOf(std::int64_t tick_number) const { return epoch + tick * tick_number; }
  // The start of the first tick whose IDs do not all fit.
  WallTime End() const;

  // Every argument must be in range.
  std::int64_t Compose(std::int64_t tick_number, int slot, std::int64_t counter) const;
  Result<SnowflakeParts> Decode(std::int64_t id) const;
};

Result<Layout> FindLayout(std::string_view name);

// "TIME,DC,WORKER,SEQ".
Result<Bits> ParseBits(std::string_view text);
std::string FormatBits(const Bits& bits);

}  // namespace idlease
