#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <variant>

#include "common/base/overloaded.h"
#include "common/ids/kinds/code.h"
#include "common/ids/kinds/range.h"
#include "common/ids/kinds/snowflake.h"

namespace idlease {

template <SequenceKind... Kinds>
using OneOfKinds = std::variant<Kinds...>;

// The table of kinds.
using KindSettings = OneOfKinds<RangeSettings, SnowflakeSettings, CodeSettings>;

BOOST_DEFINE_ENUM_CLASS(Encoding, kDecimal, kBase62)

// What an operator has chosen for a sequence.
struct Settings {
  Duration reserve{};
  std::optional<std::int64_t> max_rate;  // IDs a second, for each agent.
  Encoding encoding = Encoding::kDecimal;
  KindSettings of_kind;

  bool operator==(const Settings&) const = default;

  // Calls whichever of the `cases` takes this kind's settings. It compiles only if every kind has one.
  template <typename... Cases>
  auto ByKind(Cases... cases) const {
    return std::visit(Overloaded{cases...}, of_kind);
  }
  // The same, for what is leased: it needs a case for CounterSettings and one for SnowflakeSettings.
  template <typename... Cases>
  auto ByResource(Cases... cases) const {
    return std::visit([&](const auto* resource) { return Overloaded{cases...}(*resource); }, leased());
  }

  Kind kind() const {
    return ByKind([]<typename Own>(const Own&) { return Own::kKind; });
  }
  bool HasKey() const {
    return ByKind([]<typename Own>(const Own&) { return Own::kHasKey; });
  }

  // Each of these is null for a sequence that has no such part.
  const CounterSettings* counter() const { return IfLeased<CounterSettings>(); }
  CounterSettings* counter() { return const_cast<CounterSettings*>(std::as_const(*this).counter()); }
  const SnowflakeSettings* snowflake() const { return IfLeased<SnowflakeSettings>(); }
  const CodeSettings* code() const { return std::get_if<CodeSettings>(&of_kind); }

  // The largest number that can be leased.
  std::int64_t Max() const {
    return ByResource([](const CounterSettings& counter) { return counter.max; },
                      [](const SnowflakeSettings& snowflake) { return snowflake.layout.Max(); });
  }
  // How its IDs are written. Empty for plain decimal.
  std::optional<Numerals> Spelling() const;

 private:
  LeasedResource leased() const {
    return ByKind([](const auto& own) { return own.leased(); });
  }

  template <typename Resource>
  const Resource* IfLeased() const {
    const LeasedResource resource = leased();
    return std::holds_alternative<const Resource*>(resource) ? std::get<const Resource*>(resource) : nullptr;
  }
};

}  // namespace idlease
