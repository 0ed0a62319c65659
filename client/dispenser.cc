#include "client/dispenser.h"

#include <algorithm>

namespace idlease::client {
namespace {

// A lane's share is one ID for every so many that it has had, so a thread that stops strands few.
constexpr std::uint64_t kTakenPerShared = 16;
// With shares this long, the cost of taking a turn at the source is already lost in the noise.
constexpr std::uint64_t kLongestShare = 65'536;

std::uint64_t ShareOf(const Lane& lane) {
  return std::min(lane.taken.Load() / kTakenPerShared, kLongestShare);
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
  Lane* const own = table_.Own();
  Lane stand_in{};  // It ends with the call, so it gets no more than is wanted.
  Lane& lane = own != nullptr ? *own : stand_in;
  for (std::size_t filled = 0; filled < count;) {
    const std::uint64_t wanted = count - filled;
    if (!IsEmpty(lane) && lanes().IsRecalled(lane)) Drop(lane);
    if (IsEmpty(lane)) Refill(lane, wanted, own != nullptr ? std::max(wanted, ShareOf(lane)) : wanted);
    filled += CountOff(lane, ids + filled, count - filled);
  }
} catch (...) {
  std::fill_n(ids, count, -1);
  throw;
}

std::size_t Dispenser::NextText(char* text) {
  if (Lane* const own = table_.Own()) Drop(*own);  // Its numbers are below the text that comes now.
  const Source::Turn turn = source_.AwaitTurn();
  const std::size_t length = source_.TakeText(turn).copy(text, IDLEASE_TEXT_SIZE - 1);
  text[length] = '\0';
  return length;
}

// The turn lasts until the pass is stored, or a reconnection could fail to withdraw it.
void Dispenser::Refill(Lane& lane, std::uint64_t wanted, std::uint64_t most) {
  const Source::Turn turn = source_.AwaitTurn();
  const Source::Run run = source_.TakeNumbers(turn, wanted, most);
  const std::uint64_t end = run.first + run.count * run.step;
  lane.next.Store(run.first);
  lane.end.Store(end);
  lane.step.Store(run.step);
  lane.consecutive_end.Store(run.step == 1 ? end : 0);
  lane.pass.Store(run.recall);
  lane.taken.Store(lane.taken.Load() + run.count);
}

}  // namespace idlease::client
