// How long a recovery holds back each Snowflake sequence's worker IDs. That rests on the operator's word
// alone: a record that may be out of date cannot say how long the leases were that it missed.
#pragma once

#include <functional>

#include "allocator/core/store/record.h"
#include "common/api/recovery.h"

namespace idlease {

// Fails if `margins` names anything but Snowflake sequences among the records.
Result<void> CheckHoldBacks(const Margins& margins, const std::function<const Sequence*(const Key&)>& find);

// When the old leases have surely ended, by the operator's --hold-workers. Empty if they said nothing of
// `name`.
std::optional<WallTime> HoldBackEnd(const Margins& margins, std::string_view name, WallTime now);

// Asks for the operator's word on these sequences, whose longest known reserve is `reserve`.
Failure AskForHoldBack(std::vector<std::string> names, Duration reserve);

}  // namespace idlease
