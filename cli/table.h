#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/enum_names.h"
#include "common/base/time.h"

namespace idlease {

// Text in aligned columns.
class Table {
 public:
  template <typename... Cells>
  Table& Row(const Cells&... cells) {
    rows_.push_back({Text(cells)...});
    return *this;
  }

  std::string Render() const;

 private:
  static std::string Text(WallTime time) { return FormatTime(time); }
  template <typename T>
  static std::string Text(const std::optional<T>& cell) {
    return cell ? Text(*cell) : "-";
  }
  template <typename T>
  static std::string Text(const T& cell) {
    if constexpr (std::is_enum_v<T>) {
      return NameOf(cell);
    } else {
      return fmt::format("{}", cell);
    }
  }

  std::vector<std::vector<std::string>> rows_;
};

}  // namespace idlease
