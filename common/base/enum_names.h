#pragma once

#include <boost/describe/enumerators.hpp>
#include <boost/mp11/algorithm.hpp>
#include <cctype>
#include <map>
#include <string>
#include <vector>

#include "common/base/text.h"

namespace idlease {

// The names that users see for a described enum: kNoSequence is "no_sequence".
template <typename Enum>
const std::map<Enum, std::string>& EnumNames() {
  static const auto kNames = [] {
    std::map<Enum, std::string> names;
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>([&](auto enumerator) {
      std::string name;
      for (const char c : std::string_view(enumerator.name).substr(1)) {
        if (std::isupper(c) != 0 && !name.empty()) name += '_';
        name += c;
      }
      names[enumerator.value] = Lower(name);
    });
    return names;
  }();
  return kNames;
}

template <typename Enum>
const std::string& NameOf(Enum value) {
  return EnumNames<Enum>().at(value);
}

template <typename Enum>
Result<Enum> ParseEnum(std::string_view text) {
  std::vector<std::string> choices;
  for (const auto& [value, name] : EnumNames<Enum>()) {
    if (name == text) return value;
    choices.push_back(name);
  }
  return Fail(ErrorCode::kInvalid, "{} is not one of {}", Quote(text), Join(choices, ", "));
}

}  // namespace idlease
