#include "bindings/postgresql/cursors.h"

#include <algorithm>
#include <list>

#include "client/dispenser.h"

namespace idlease::bindings {
namespace {

// A statement seldom has more defaults than this.
constexpr std::size_t kRecent = 4;

struct Cursor {
  Cursor(std::string_view name, Wanted form, const AgentSettings& settings)
      : sequence(name),
        wanted(form),
        dispenser(name, {settings.socket_dir, std::chrono::milliseconds(settings.timeout_ms)}) {}

  const std::string sequence;
  const Wanted wanted;
  client::Dispenser dispenser;
};

std::list<Cursor> cursors;  // The one that was drawn from last comes first.
std::optional<client::Wait> wait;
std::array<char, IDLEASE_TEXT_SIZE> text;

client::Dispenser& Open(std::string_view sequence, Wanted wanted, const AgentSettings& settings) {
  const auto found = std::ranges::find_if(
      cursors, [&](const Cursor& cursor) { return cursor.wanted == wanted && cursor.sequence == sequence; });
  if (found != cursors.end()) {
    cursors.splice(cursors.begin(), cursors, found);
  } else {
    if (cursors.size() == kMostCursors) cursors.pop_back();
    cursors.emplace_front(sequence, wanted, settings);
  }
  return cursors.front().dispenser;
}

}  // namespace

bool TryNumber(std::string_view sequence, std::int64_t& number) noexcept {
  std::size_t tried = 0;
  for (auto cursor = cursors.begin(); cursor != cursors.end() && tried++ < kRecent; ++cursor) {
    if (cursor->wanted == Wanted::kNumber && cursor->sequence == sequence)
      return cursor->dispenser.lanes().TryNext(number);
  }
  return false;
}

Outcome Draw(std::string_view sequence, Wanted wanted, const AgentSettings& settings, Slice slice,
             Drawn& drawn) noexcept {
  return Contain([&] {
    client::Dispenser& dispenser = Open(sequence, wanted, settings);
    if (slice == Slice::kFirst) wait = dispenser.NewWait();
    wait->NextSlice(kSlice);
    if (wanted == Wanted::kNumber) {
      drawn.is_done = dispenser.TryFillSome(&drawn.number, 1, *wait) > 0;
    } else {
      drawn.text = {text.data(), dispenser.TryNextText(*wait).id.copy(text.data(), text.size())};
      drawn.is_done = !drawn.text.empty();
    }
  });
}

void ForgetCursors() noexcept { cursors.clear(); }

std::size_t CountCursors() noexcept { return cursors.size(); }

}  // namespace idlease::bindings
