#pragma once

namespace idlease {

// Makes one callable of several, for std::visit.
template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

}  // namespace idlease
