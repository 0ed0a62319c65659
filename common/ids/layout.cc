#include "common/ids/layout.h"

#include <array>

#include "common/base/limits.h"
#include "common/base/text.h"

namespace idlease {
namespace {

constexpr std::array kLayouts{
    Layout{"default", {41, 0, 10, 12}, 1ms, FromUnixMillis(1577836800000), kInt64Max},
    Layout{"twitter", {41, 5, 5, 12}, 1ms, FromUnixMillis(1288834974657), kInt64Max},
    Layout{"discord", {42, 5, 5, 12}, 1ms, FromUnixMillis(1420070400000), kInt64Max},
    Layout{"instagram", {41, 0, 13, 10}, 1ms, FromUnixMillis(1314220021721), kInt64Max},
    Layout{"js-safe", {38, 0, 8, 7}, 10ms, FromUnixMillis(1577836800000), kJsSafeMax},
};

int BitsBelowTime(const Bits& bits) { return bits.datacenter + bits.worker + bits.counter; }

}  // namespace

std::int64_t Layout::Max() const {
  const int unused = std::max(0, 63 - bits.time - BitsBelowTime(bits));
  return std::min(cap, kInt64Max >> unused);
}

WallTime Layout::End() const {
  const auto whole_ticks =
      static_cast<std::int64_t>((static_cast<std::uint64_t>(Max()) + 1) >> BitsBelowTime(bits));
  return StartOf(std::min(whole_ticks, TickAt(kEndOfTime)));
}

std::int64_t Layout::Compose(std::int64_t tick_number, int slot, std::int64_t counter) const {
  return (tick_number << BitsBelowTime(bits)) | (std::int64_t{slot} << bits.counter) | counter;
}

Result<SnowflakeParts> Layout::Decode(std::int64_t id) const {
  const std::int64_t tick_number = id >> BitsBelowTime(bits);
  if (id < 0 || id > Max() || tick_number > TickAt(kEndOfTime)) {
    return Fail(ErrorCode::kInvalid, "{} is outside this layout, whose IDs go from 0 to {}", id, Max());
  }
  const int slot = static_cast<int>((id >> bits.counter) % (std::int64_t{Datacenters()} * Workers()));
  return SnowflakeParts{StartOf(tick_number), DatacenterOf(slot), WorkerOf(slot), id % IdsPerTick()};
}

Result<Layout> FindLayout(std::string_view name) {
  std::vector<std::string> names;
  for (const Layout& layout : kLayouts) {
    if (layout.name == name) return layout;
    names.emplace_back(layout.name);
  }
  return Fail(ErrorCode::kInvalid, "{} is not one of {}", Quote(name), Join(names, ", "));
}

Result<Bits> ParseBits(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, ',');
  if (parts.size() != 4) {
    return Fail(ErrorCode::kInvalid, "{} is not four numbers TIME,DC,WORKER,SEQ, such as 41,0,10,12",
                Quote(text));
  }
  const auto field = [&](std::size_t index, std::string_view name, int least, int most) -> Result<int> {
    return static_cast<int>(TRY(Within(name, ParseInteger(parts[index], least, most))));
  };
  Bits bits;
  bits.time = TRY(field(0, "TIME", 1, 62));
  bits.datacenter = TRY(field(1, "DC", 0, kMaxSlotBits));
  bits.worker = TRY(field(2, "WORKER", 0, kMaxSlotBits));
  bits.counter = TRY(field(3, "SEQ", 1, 32));
  if (const int total = bits.time + BitsBelowTime(bits); total > 64) {
    return Fail(ErrorCode::kInvalid, "the fields add up to {} bits, and an ID has at most 64", total);
  }
  if (bits.datacenter + bits.worker > kMaxSlotBits) {
    return Fail(ErrorCode::kInvalid, "DC and WORKER add up to {} bits, and the limit is {}",
                bits.datacenter + bits.worker, kMaxSlotBits);
  }
  return bits;
}

std::string FormatBits(const Bits& bits) {
  return fmt::format("{},{},{},{}", bits.time, bits.datacenter, bits.worker, bits.counter);
}

}  // namespace idlease
