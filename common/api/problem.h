// Something that is wrong now. `idlease status`, the status page and the logs all take their words from here.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/time.h"

namespace idlease {

struct Problem {
  std::string code;  // It names the runbook.
  std::string subject;
  std::string message;  // The next three, as one text. Release 0.1.0 gives and reads only this.
  std::optional<std::string> happened;
  std::optional<std::string> effect;  // What it means for callers, and for how long.
  std::optional<std::string> remedy;  // What to type.
  bool warning = false;               // It can stand for long, so it does not make the cluster unhealthy.

  bool operator==(const Problem&) const = default;
};
BOOST_DESCRIBE_STRUCT(Problem, (), (code, subject, message, happened, effect, remedy, warning))

// `account` says what happened. If it ends in a next step, as a Failure's message does, that becomes the
// remedy. The rest is what is usual for the code, unless an `effect` is given.
Problem Diagnose(std::string code, std::string subject, std::string_view account, std::string effect = "");
void SetEffect(Problem& problem, std::string effect);

// Whether its subject is an allocator that leases nothing.
bool StopsAllocator(const Problem& problem);
// Puts causes before what follows from them, and warnings last.
void SortProblems(std::vector<Problem>& problems);

// Why an agent whose ID clock is `lead` ahead of every other clock is refused a worker ID.
Failure IdClockAhead(Duration lead);
Problem DiagnoseIdClock(std::string agent, Duration lead);

}  // namespace idlease
