#include "client/dispenser.h"

#include <algorithm>
#include <utility>

namespace idlease::client {
namespace {

// A lane's share is one ID for every so many that it has had, so a thread that stops strands few.
constexpr std::uint64_t kTakenPerShared = 16;
// With shares this long, the cost of taking a turn at the source is already lost in the noise.
constexpr std::uint64_t kLongestShare = 65'536;

std::uint64_t ShareAfter(std::uint64_t taken) {
  return std::clamp<std::uint64_t>(taken / kTakenPerShared, 1, kLongestShare);
}

bool IsEmpty(const Lane& lane) { return lane.next.Load() == lane.end.Load(); }

void Drop(Lane& lane) {
  lane.next.Store(lane.end.Load());
  lane.taken.Store(0);
}

// Returns how many it wrote.
std::size_t CountOff(Lane& lane, std::int64_t* ids, std::size_t most) {
  const std::uint64_t end = lane.end.Load();
  const std::uint64_t step = lane.step.Load();
  std::uint64_t next = lane.next.Load();
  std::size_t count = 0;
  for (; count < most && next != end; next += step) ids[count++] = static_cast<std::int64_t>(next);
  lane.next.Store(next);
  return count;
}

}  // namespace

void Dispenser::Fill(std::int64_t* ids, std::size_t count) try {
  for (std::size_t filled = 0; filled < count;) {
    Wait wait = NewWait();
    filled += TryFillSome(ids + filled, count - filled, wait);
  }
} catch (...) {
  std::fill_n(ids, count, -1);
  throw;
}

Dispenser::Text Dispenser::NextText() {
  Wait wait = NewWait();
  return TryNextText(wait);
}

std::size_t Dispenser::TryFillSome(std::int64_t* ids, std::size_t most, Wait& wait) {
  Lane* const own = table_.Own();
  Lane stand_in{};  // It ends with the call, so it gets no more than is wanted.
  Lane& lane = own != nullptr ? *own : stand_in;
  if (!IsEmpty(lane) && (lanes().IsRecalled(lane) || HasExpired(Deadline(lane.expiry.Load())))) Drop(lane);
  if (IsEmpty(lane)) Refill(lane, most, std::max<std::uint64_t>(most, ShareAfter(lane.taken.Load())), wait);
  return CountOff(lane, ids, most);
}

Dispenser::Text Dispenser::TryNextText(Wait& wait) {
  if (Lane* const own = table_.Own()) Drop(*own);  // Its numbers are below the text that comes now.
  Text text{source_.Provide(Source::Form::kTexts, 1, wait)};
  if (text) text.id = source_.TakeText(text.turn);
  return text;
}

std::optional<Dispenser::Share> Dispenser::TryTakeShare(std::uint64_t taken, Wait& wait) {
  const Source::Turn turn = source_.Provide(Source::Form::kNumbers, 1, wait);
  if (!turn) return std::nullopt;
  return Share{source_.TakeNumbers(turn, source_.IsTimed(turn) ? 1 : ShareAfter(taken)),
               lanes().mappings.Load()};
}

// The turn lasts until the pass is stored, or a reconnection could fail to withdraw it.
void Dispenser::Refill(Lane& lane, std::uint64_t wanted, std::uint64_t most, Wait& wait) {
  const Source::Turn turn = source_.Provide(Source::Form::kNumbers, wanted, wait);
  if (!turn) return;
  const Source::Run run = source_.TakeNumbers(turn, most);
  const std::uint64_t end = run.first + run.count * run.step;
  lane.next.Store(run.first);
  lane.end.Store(end);
  lane.step.Store(run.step);
  lane.consecutive_end.Store(run.step == 1 && run.expiry == kNoExpiry ? end : 0);
  lane.pass.Store(run.recall);
  lane.expiry.Store(static_cast<std::uint64_t>(run.expiry.count()));
  lane.taken.Store(lane.taken.Load() + run.count);
}

}  // namespace idlease::client
