#include "common/core/terms.h"

#include "common/core/limits.h"
#include "common/core/text.h"

namespace idlease {

Failure NoSuchSequence(std::string_view name) {
  return Fail(Code::kNoSequence, "there is no sequence {}; see `idlease sequence list`", Quote(name));
}

Failure AgentTooOld(std::string_view name) {
  return Fail(Code::kWrongVersion,
              "the sequence {} uses a feature of a newer release; upgrade this agent to serve it",
              Quote(name));
}

Failure OutOfScope(std::string_view name, std::string_view patterns) {
  return Fail(Code::kForbidden, "the token is limited to the sequences {}, and {} is not one",
              Quote(patterns), Quote(name));
}

Failure Exhausted(std::string_view name, const Settings& settings) {
  if (settings.code() != nullptr)
    return Fail(Code::kExhausted, "{} has used all its codes; move to a new sequence with a greater --length",
                name);
  if (const RangeSettings* range = settings.range()) {
    return Fail(Code::kExhausted, "{0} has reached its maximum, {1}; see `idlease sequence set {0} --max`",
                name, range->max);
  }
  return Fail(Code::kExhausted, "the time bits of {} ended at {}; move to a new sequence", name,
              FormatTime(settings.snowflake()->layout.End()));
}

Failure ClockSkew(WallTime agent, WallTime allocator) {
  return Fail(Code::kClockSkew,
              "the agent's clock ({}) is {} the allocator's ({}), and the limit is {}; check their time sync",
              FormatTime(agent), FormatOffset(agent - allocator), FormatTime(allocator),
              FormatDuration(kClockTolerance));
}

Result<void> CheckActive(std::string_view name, const Terms& terms) {
  if (terms.state == SequenceState::kActive) return {};
  if (terms.state == SequenceState::kPaused && terms.namesake) {
    return Fail(
        Code::kPaused,
        "{} is paused, since it could repeat the IDs of an older cluster; `idlease status` says how to "
        "make it safe",
        name);
  }
  if (terms.state == SequenceState::kPaused) {
    return Fail(Code::kPaused, "{0} is paused; `idlease sequence resume {0}` resumes it", name);
  }
  return Fail(Code::kRetired, "{} is retired, and will never issue IDs again", name);
}

Result<void> CheckDatacenter(std::string_view name, const Layout& layout, int datacenter) {
  if (datacenter >= 0 && datacenter < layout.Datacenters()) return {};
  return Fail(Code::kUnavailable,
              "the agent's --datacenter {} does not fit the {} datacenter bits of {}; the largest is {}",
              datacenter, layout.bits.datacenter, name, layout.Datacenters() - 1);
}

}  // namespace idlease
