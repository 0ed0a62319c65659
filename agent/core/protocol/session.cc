#include "agent/core/protocol/session.h"

#include "common/base/crypto.h"
#include "common/base/text.h"

namespace idlease {

Session::Session(Agent& agent, const Caller& caller)
    : agent_(agent),
      caller_(caller),
      trusted_(!NeedsPassword() && !caller.only_watches),
      order_{.user = caller.user} {}

Session::State Session::Run(std::string_view& input, Buffer& out, BootTime received_at, Now now) {
  Turn turn{out, received_at, now};
  std::string_view last_order;  // The request that began it.
  for (;;) {
    if (phase_ == Phase::kFilling && !Fill(turn)) return State::kWaits;
    if (phase_ == Phase::kWriting) {
      if (!writer_.Write(order_, out)) return State::kYields;
      Finish();
    }
    if (closing_) return State::kCloses;
    if (out.size() >= kTurnBytes) return State::kYields;

    // A pipeline mostly repeats one request, which need not be parsed again.
    if (!last_order.empty() && input.starts_with(last_order)) {
      input.remove_prefix(last_order.size());
      StartFilling();
      continue;
    }
    const std::string_view before = input;
    if (!Read(input, turn)) return State::kNeedsInput;
    last_order = before.substr(0, phase_ == Phase::kFilling ? before.size() - input.size() : 0);
  }
}

void Session::WriteAhead(Buffer& out) {
  const bool awaits_lease = order_.short_since != kNever;  // That ends soon, and often in a refusal.
  if (phase_ == Phase::kFilling && order_.form == Form::kList && !awaits_lease) BeginReply(out);
}

void Session::Restore(bool trusted, std::string_view preamble, Now now) {
  trusted_ |= trusted;
  for (Buffer replies; !preamble.empty() && Run(preamble, replies, now.boot, now) == State::kYields;)
    replies.Clear();
}

void Session::Begin(std::string_view name, Form form, std::int64_t count, const Turn& turn) {
  order_.Begin(name, form, count, turn.received_at);
  StartFilling();
}

Result<std::int64_t> Session::ParseCount(std::string_view text, std::int64_t most) {
  Result<std::int64_t> count = ParseInteger(text, 1, most);
  if (!count) return Fail(ErrorCode::kBadCount, "the count {}", count.error().message);
  return count;
}

bool Session::TryPassword(std::string_view password) {
  const bool right = !caller_.password.empty() && SecretsEqual(password, caller_.password);
  trusted_ |= right;
  return right;
}

void Session::StartFilling() {
  ++orders_;
  phase_ = Phase::kFilling;
}

bool Session::Fill(const Turn& turn) {
  const Result<bool> filled = agent_.Fill(order_, turn.now);
  if (filled && !*filled) return false;
  if (!filled) Refuse(filled.error(), turn.out);
  if (const Framing* framing = filled ? Answer(order_, turn.out) : nullptr) {
    writer_.Begin(*framing);
    phase_ = Phase::kWriting;
  } else {
    Finish();
  }
  return true;
}

void Session::Finish() {
  order_.Clear();
  phase_ = Phase::kIdle;
}

}  // namespace idlease
