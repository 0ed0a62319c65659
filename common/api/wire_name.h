#pragma once

#include <string_view>

namespace idlease {

// Specialise this for a member whose name in messages is not its name in the code. Released programs read the
// name in messages, so that one never changes.
template <auto Member>
inline constexpr std::string_view kWireName;

}  // namespace idlease
