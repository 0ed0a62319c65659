#include "common/ids/terms.h"

#include "common/base/limits.h"
#include "common/base/text.h"

namespace idlease {

Failure NoSuchSequence(std::string_view name) {
  return Fail(ErrorCode::kNoSequence, "there is no sequence {}; see `idlease sequence list`", Quote(name));
}

Failure AgentTooOld(std::string_view name) {
  return Fail(ErrorCode::kWrongVersion,
              "the sequence {} uses a feature of a newer release; upgrade this agent to serve it",
              Quote(name));
}

Failure OutOfScope(std::string_view name, std::string_view patterns) {
  return Fail(ErrorCode::kForbidden, "the token is limited to the sequences {}, and {} is not one",
              Quote(patterns), Quote(name));
}

Failure Exhausted(std::string_view name, const Settings& settings) {
  return settings.ByKind([&](const auto& own) { return own.Exhausted(name); });
}

Failure ClockSkew(WallTime agent, WallTime allocator) {
  return Fail(ErrorCode::kClockSkew,
              "the agent's clock ({}) is {} the allocator's ({}), and the limit is {}; check their time sync",
              FormatTime(agent), FormatOffset(agent - allocator), FormatTime(allocator),
              FormatDuration(kClockTolerance));
}

Result<void> CheckActive(std::string_view name, const Terms& terms) {
  if (terms.state == SequenceState::kActive) return {};
  if (terms.state == SequenceState::kPaused && terms.namesake) {
    return Fail(
        ErrorCode::kPaused,
        "{} is paused, since it could repeat the IDs of an older cluster; `idlease status` says how to "
        "make it safe",
        name);
  }
  if (terms.state == SequenceState::kPaused) {
    return Fail(ErrorCode::kPaused, "{0} is paused; `idlease sequence resume {0}` resumes it", name);
  }
  return Fail(ErrorCode::kRetired, "{} is retired, and will never issue IDs again", name);
}

Result<void> CheckDatacenter(std::string_view name, const Layout& layout, int datacenter) {
  if (datacenter >= 0 && datacenter < layout.Datacenters()) return {};
  return Fail(ErrorCode::kUnavailable,
              "the agent's --datacenter {} does not fit the {} datacenter bits of {}; the largest is {}",
              datacenter, layout.bits.datacenter, name, layout.Datacenters() - 1);
}

}  // namespace idlease
