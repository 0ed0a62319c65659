// The times in Snowflake IDs, as Unix milliseconds.
#pragma once

#include <cstdint>
#include <string_view>

#include "bindings/postgresql/outcome.h"

namespace idlease::bindings {

// As the flags of `idlease sequence create` have them. An empty one keeps the layout's own.
struct LayoutFlags {
  std::string_view layout;
  std::string_view epoch;
  std::string_view bits;
  std::string_view tick;
};

Outcome TimeOf(const LayoutFlags& flags, std::int64_t id, std::int64_t& time) noexcept;
// The least ID whose time is not before `time`, or the largest of all if there is none.
Outcome FirstId(const LayoutFlags& flags, std::int64_t time, std::int64_t& id) noexcept;

}  // namespace idlease::bindings
