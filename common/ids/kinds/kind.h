// What each kind of sequence must provide. CONTRIBUTING.md lists the steps for adding one.
#pragma once

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <concepts>
#include <optional>
#include <variant>

#include "common/ids/counter.h"
#include "common/ids/kinds/flag_parsing.h"
#include "common/ids/numerals.h"

namespace idlease {

BOOST_DEFINE_ENUM_CLASS(Kind, kRange, kSnowflake, kCode)

struct SnowflakeSettings;

// What an allocator leases for a sequence: blocks of a counter, or worker IDs. This is all that its leasing
// and its recovery know of a kind.
using LeasedResource = std::variant<const CounterSettings*, const SnowflakeSettings*>;

// What the text of an ID stands for.
struct Decoded {
  std::string id;
  std::optional<std::int64_t> value;  // Where the ID is a number written in another alphabet.
  std::optional<WallTime> time;
  std::optional<int> datacenter;
  std::optional<int> worker;
  // A Snowflake ID's field, which is small enough for a JSON number, or the counter value behind a code.
  std::optional<std::variant<int, std::int64_t>> counter;
};
BOOST_DESCRIBE_STRUCT(Decoded, (), (id, value, time, datacenter, worker, counter))

template <typename Settings>
concept SequenceKind = requires(const Settings settings, SettingFlags flags, WallTime now, std::string text,
                                std::optional<std::string> key, std::int64_t number, Decoded decoded) {
  { Settings::kKind } -> std::convertible_to<Kind>;
  // Whether each sequence of the kind gets a secret key.
  { Settings::kHasKey } -> std::convertible_to<bool>;
  // Reads the kind's own flags, and fills in the defaults. Show is the inverse, with every default spelled
  // out.
  { Settings::Parse(flags) } -> std::same_as<Result<Settings>>;
  { settings.Show(flags) };
  { settings.leased() } -> std::same_as<LeasedResource>;
  // How the kind writes its IDs. Empty if that is left to --encoding.
  { settings.Spelling() } -> std::same_as<std::optional<Numerals>>;
  // Fails if a sequence that is given these settings now could issue next to nothing.
  { settings.CheckCanIssue(now) } -> std::same_as<Result<void>>;
  // The refusal for a sequence of this name that has run out.
  { settings.Exhausted(text) } -> std::same_as<Failure>;
  // The leased value behind the number that an ID spells, and the fields that it stands for.
  { settings.LeasedValue(number, key) } -> std::same_as<std::int64_t>;
  { settings.Explain(number, decoded) } -> std::same_as<Result<void>>;
};

}  // namespace idlease
