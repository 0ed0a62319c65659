#include "bindings/node/cursor.h"

namespace idlease::bindings {
namespace {

using namespace std::chrono_literals;
using client::Dispenser;
using client::Wait;

// Enough for an agent that is well to answer.
constexpr auto kGlance = 2ms;
// Longer than the agent waits for a lease, so that a poll hears why it has none.
constexpr auto kPollTimeout = 10s;

}  // namespace

auto EventLoopCursor::FailFast(const Dispenser& dispenser, auto attempt) {
  Wait wait = dispenser.NewWait();
  const auto trouble = [&] { return wait.setback ? Trouble::kAgentAbsent : Trouble::kAgentSilent; };
  try {
    if (trouble_ != Trouble::kNone) {
      wait.NextSlice(kGlance);
      if (auto result = attempt(wait)) return result;
      if (trouble() == trouble_)
        throw wait.setback.value_or(Error(IDLEASE_UNREACHABLE, "the agent has still not answered"));
      wait.NextSlice(wait.timeout());
      wait.setback.reset();
    }
    return attempt(wait);
  } catch (const Error& error) {
    trouble_ = error.status() == IDLEASE_UNREACHABLE ? trouble() : Trouble::kNone;
    throw;
  }
}

std::int64_t EventLoopCursor::NextSlowly(Dispenser& dispenser) {
  std::int64_t id = 0;
  FailFast(dispenser, [&](Wait& wait) { return dispenser.TryFillSome(&id, 1, wait); });
  trouble_ = Trouble::kNone;
  return id;
}

Dispenser::Text EventLoopCursor::NextText() {
  Dispenser::Text text = FailFast(texts_, [&](Wait& wait) { return texts_.TryNextText(wait); });
  trouble_ = Trouble::kNone;
  return text;
}

bool EventLoopCursor::Poll() try {
  using enum client::Source::Form;
  if (!poll_wait_ || poll_wait_->IsOver()) poll_wait_.emplace(kPollTimeout);
  poll_wait_->NextSlice(0ms);
  if (!polled_->TryPrepare(polled_ == &texts_ ? kTexts : kNumbers, *poll_wait_)) {
    if (const std::optional<Error> setback = poll_wait_->setback) throw Error(*setback);
    return false;
  }
  poll_wait_.reset();
  trouble_ = Trouble::kNone;
  return true;
} catch (const Error& error) {
  poll_wait_.reset();
  if (error.status() != IDLEASE_WIDE) throw;
  polled_ = polled_ == &safe_numbers_ ? &numbers_ : &texts_;
  return Poll();
}

}  // namespace idlease::bindings
