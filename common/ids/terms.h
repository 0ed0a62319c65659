#pragma once

#include <compare>
#include <cstdint>

#include "common/ids/settings.h"

namespace idlease {

// Formats number what a release can read: 0.1.0 reads format 1. Everything is stored and sent in the lowest
// format that can hold it, so an older release is shut out only of what it would get wrong.
inline constexpr int kFirstFormat = 1;
inline constexpr int kNewestFormat = 2;

BOOST_DEFINE_ENUM_CLASS(SequenceState, kActive, kPaused, kRetired)

struct TermsVersion {
  std::int64_t epoch = 0;  // A recovery may lose changes, so its terms replace all earlier ones.
  std::int64_t changes = 0;

  auto operator<=>(const TermsVersion&) const = default;
};
BOOST_DESCRIBE_STRUCT(TermsVersion, (), (epoch, changes))

// All that an agent must know of a sequence to serve it.
struct Terms {
  Settings settings;
  SequenceState state = SequenceState::kActive;
  std::int64_t floor = 0;  // IDs below it are dropped, even if already leased.
  TermsVersion version;
  std::optional<std::string> code_key;  // A secret, so it is no setting.
  std::optional<int> format;            // What an agent must read to serve it. Empty for kFirstFormat.
  bool namesake = false;                // It was paused because an older cluster has a sequence of its name.

  bool IsSound() const { return floor >= 0 && code_key.has_value() == settings.HasKey(); }
};
BOOST_DESCRIBE_STRUCT(Terms, (), (settings, state, floor, version, code_key, format, namesake))

// Refusals that agents and allocators both give.
Failure NoSuchSequence(std::string_view name);
Failure AgentTooOld(std::string_view name);
Failure OutOfScope(std::string_view name, std::string_view patterns);
Failure Exhausted(std::string_view name, const Settings& settings);
Failure ClockSkew(WallTime agent, WallTime allocator);
Result<void> CheckActive(std::string_view name, const Terms& terms);
Result<void> CheckDatacenter(std::string_view name, const Layout& layout, int datacenter);

}  // namespace idlease
