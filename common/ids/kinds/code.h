#pragma once

#include <string>

#include "common/ids/kinds/kind.h"

namespace idlease {

// Each ID is a value of the counter, shuffled with the sequence's key and written in the alphabet.
struct CodeSettings {
  CounterSettings counter;
  std::string alphabet;
  std::size_t length = 0;
  std::string blocklist;  // As ParseBlocklist returns it.
  std::string taken;      // The SHA-256 of a TakenFilter, or empty.

  bool operator==(const CodeSettings&) const = default;

  static constexpr Kind kKind = Kind::kCode;
  static constexpr bool kHasKey = true;
  static Result<CodeSettings> Parse(const SettingFlags& flags);
  void Show(SettingFlags& flags) const;
  LeasedResource leased() const { return &counter; }
  std::optional<Numerals> Spelling() const { return Numerals(alphabet, length); }
  Result<void> CheckCanIssue(WallTime now) const;
  static Failure Exhausted(std::string_view name);
  std::int64_t LeasedValue(std::int64_t number, const std::optional<std::string>& key) const;
  static Result<void> Explain(std::int64_t value, Decoded& decoded);
};

}  // namespace idlease
