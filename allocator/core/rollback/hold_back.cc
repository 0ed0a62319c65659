#include "allocator/core/rollback/hold_back.h"

namespace idlease {
namespace {

// No lease is longer.
constexpr Duration kLongestHoldBack = kReservesPerLongestLease * kMaxReserve;

Result<void> CheckLength(Duration hold) {
  if (hold <= kLongestHoldBack) return {};
  return Fail(ErrorCode::kInvalid, "--hold-workers {} is longer than any lease can be, which is {}",
              FormatDuration(hold), FormatDuration(kLongestHoldBack));
}

}  // namespace

Result<void> CheckHoldBacks(const Margins& margins, const std::function<const Sequence*(const Key&)>& find) {
  TRY(CheckLength(margins.hold_workers.value_or(0ms)));
  for (const auto& [name, hold] : margins.holds) {
    TRY(CheckLength(hold));
    const Sequence* sequence = find(KeyOf<Sequence>(name));
    if (sequence == nullptr || sequence->terms.settings.snowflake() == nullptr)
      return Fail(ErrorCode::kInvalid, "--hold-workers needs a Snowflake sequence, and {} is not one",
                  Quote(name));
  }
  return {};
}

std::optional<WallTime> HoldBackEnd(const Margins& margins, std::string_view name, WallTime now) {
  const auto own = margins.holds.find(name);
  const std::optional<Duration> hold = own != margins.holds.end() ? own->second : margins.hold_workers;
  if (!hold) return std::nullopt;
  return now + *hold + 2 * kClockTolerance;  // Their holders' clocks may be a little ahead.
}

Failure AskForHoldBack(std::vector<std::string> names, Duration reserve) {
  return Fail(ErrorCode::kRefused,
              "agents may still be using worker IDs of {} that no witness saw. Say for how long, with "
              "--hold-workers: twice the longest reserve that was ever set, which is {} unless it was raised "
              "lately, or 0s if every old agent has stopped",
              Join(FirstFew(std::move(names)), ", "),
              FormatDuration(kReservesPerLongestLease * std::max(reserve, kDefaultReserve)));
}

}  // namespace idlease
