#include "agent/core/supply/built_ins.h"

namespace idlease {
namespace {

// How far the counter of a kind with no random part leaps at most. Millions of leaps fit in one tick.
constexpr int kLeapBits = 40;

}  // namespace

Result<Filling> BuiltIns::Fill(const BuiltInKind& kind, Order& order, Now now) {
  if (order.WantsNumbers()) return NotNumeric(kind.name);
  TRY(order.ExpectText(kind.width, budget_));
  const std::optional<BuiltInKind::Clock>& clock = kind.clock;
  const auto tick =
      static_cast<std::uint64_t>(clock ? std::max(now.wall - clock->epoch, 0ms) / clock->tick : 0);
  const auto seed = [this] { return static_cast<std::uint64_t>(random_.Take(8)); };
  Stream& stream = streams_[&kind];
  MonotonicCounter& ratchet = stream.ratchet;
  // The machine may have been cloned since the last turn, with all that is in memory.
  if (std::exchange(stream.last_turn, now.boot) != now.boot) {
    random_.Reseed();
    if (kind.random_bytes == 0) ratchet.Leap(*clock, seed() >> (64 - kLeapBits));
  }

  const std::size_t begin = order.text.size();
  const std::int64_t count = std::min(order.count - order.taken, kTextIdsPerTurn);
  order.taken += count;
  stream.issued += count;
  order.text.resize(static_cast<std::size_t>(order.taken) * kind.width);
  for (std::size_t at = begin; at < order.text.size(); at += kind.width) {
    if (clock) ratchet.Advance(*clock, tick, seed);
    kind.write({ratchet.tick(), ratchet.counter(), random_.Take(kind.random_bytes)}, &order.text[at]);
  }
  order.timed = clock.has_value();
  order.retry_at = now.boot;
  return order.taken == order.count || !order.IsExact() ? Filling::kDone : Filling::kLater;
}

}  // namespace idlease
