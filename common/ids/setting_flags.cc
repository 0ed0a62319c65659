#include "common/ids/setting_flags.h"

#include <algorithm>
#include <boost/mp11/algorithm.hpp>

#include "common/base/enum_names.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/ids/word_filter.h"

namespace idlease {
namespace {

using enum Kind;

constexpr bool kMayChange = true;
constexpr std::string_view kNone = "none";

const std::vector<SettingFlag>& Flags() {
  static const std::vector<SettingFlag> kFlags{
      {"kind", "KIND", {}, "range (the default), snowflake or code"},
      {"reserve",
       "DURATION",
       {},
       "how long each agent can go on serving while the allocators are down (default 30m)",
       kMayChange},
      {"max_rate", "N", {}, "the most IDs a second from each agent, or none (the default)", kMayChange},
      {"encoding", "NAME", {kRange, kSnowflake}, "how IDs are written: decimal (the default) or base62"},
      {"start",
       "N",
       {kRange, kCode},
       "the first ID (default 1), or a code's first counter value (default 0)"},
      {"max", "N", {kRange}, "the last ID: a number, int32, js-safe (the default) or int64", kMayChange},
      {"block_size",
       "N",
       {kRange, kCode},
       "how many IDs an agent leases at a time (default 1000000, or 1/50000 of what remains if that is less)",
       kMayChange},
      {"step", "K", {kRange}, "issue every Kth number (default 1)"},
      {"offset", "R", {kRange}, "the remainder that every ID leaves when divided by --step (default 0)"},
      {"layout",
       "NAME",
       {kSnowflake},
       "how a Snowflake ID packs its fields: default, twitter, discord, instagram or js-safe"},
      {"epoch", "TIME", {kSnowflake}, "the time that IDs count from, in place of the layout's"},
      {"bits", "TIME,DC,WORKER,SEQ", {kSnowflake}, "the widths of the fields, in place of the layout's"},
      {"tick", "DURATION", {kSnowflake}, "the unit of time, in place of the layout's"},
      {"exclude_workers", "LIST", {kSnowflake}, "worker IDs never to lease, such as 0-63,100"},
      {"length", "N", {kCode}, "the characters in a code (default 7)"},
      {"alphabet",
       "NAME",
       {kCode},
       "base62 (the default), base58, base36, base64url, digits, or the characters"},
      {"algorithm", "NAME", {kCode}, "how codes are shuffled; feistel-aes-1 is the only one"},
      {"blocklist", "FILE", {kCode}, "words that no code may contain, beside the built-in ones", kMayChange},
      {"taken", "FILE", {kCode}, "codes that exist already, one a line", kMayChange},
  };
  return kFlags;
}

Result<const SettingFlag*> FindFlag(std::string_view name) {
  const auto flag = std::ranges::find(Flags(), name, &SettingFlag::name);
  if (flag == Flags().end()) return Fail(ErrorCode::kInvalid, "{} is not a setting", Quote(name));
  return &*flag;
}

Result<void> CheckApplies(std::string_view name, Kind kind) {
  const std::vector<Kind>& kinds = TRY(FindFlag(name))->kinds;
  if (kinds.empty() || std::ranges::contains(kinds, kind)) return {};
  std::vector<std::string> names;
  std::ranges::transform(kinds, std::back_inserter(names), NameOf<Kind>);
  return Fail(ErrorCode::kInvalid, "{} needs --kind {}", FlagName(name), Join(names, " or "));
}

Result<std::optional<std::int64_t>> ParseRate(std::string_view text) {
  if (text == kNone) return std::nullopt;
  const Result<std::int64_t> rate = ParseInteger(text, 1, kMaxRun);
  if (!rate) return Fail(ErrorCode::kInvalid, "{}, nor {}", rate.error().message, kNone);
  return *rate;
}

Result<KindSettings> ParseOwnFlags(Kind kind, const SettingFlags& flags) {
  Result<KindSettings> parsed = KindSettings();
  boost::mp11::mp_for_each<KindSettings>([&]<typename Own>(const Own&) {
    if (Own::kKind == kind)
      parsed = [&]() -> Result<KindSettings> { return KindSettings(TRY(Own::Parse(flags))); }();
  });
  return parsed;
}

}  // namespace

std::span<const SettingFlag> AllSettingFlags() { return Flags(); }

Result<Settings> ParseSettings(const SettingFlags& flags) {
  Kind kind = kRange;
  TRY(Override(flags, "kind", kind, ParseEnum<Kind>));
  for (const auto& [name, text] : flags) TRY(CheckApplies(name, kind));
  Settings settings{.reserve = kDefaultReserve};
  TRY(Override(flags, "reserve", settings.reserve, DurationFrom(kMinReserve, kMaxReserve)));
  TRY(Override(flags, "max_rate", settings.max_rate, ParseRate));
  TRY(Override(flags, "encoding", settings.encoding, ParseEnum<Encoding>));
  settings.of_kind = TRY(ParseOwnFlags(kind, flags));
  return settings;
}

SettingFlags ShowSettings(const Settings& settings) {
  SettingFlags flags{{"kind", NameOf(settings.kind())}, {"reserve", FormatDuration(settings.reserve)}};
  flags["max_rate"] = settings.max_rate ? std::to_string(*settings.max_rate) : kNone;
  if (CheckApplies("encoding", settings.kind())) flags["encoding"] = NameOf(settings.encoding);
  settings.ByKind([&](const auto& own) { own.Show(flags); });
  return flags;
}

SettingFlags Abridge(SettingFlags flags) {
  if (const auto list = flags.find("blocklist"); list != flags.end())
    list->second = Count(SplitWords(list->second).size(), "word");
  std::erase_if(flags, [](const auto& flag) { return flag.second.empty(); });
  return flags;
}

int FormatOf(const Settings& settings) {
  int format = 1;
  for (const auto& [name, text] : ShowSettings(settings))
    format = std::max(format, (*FindFlag(name))->format);
  return format;
}

Result<Settings> ChangeSettings(const Settings& settings, const SettingFlags& changes) {
  SettingFlags flags = ShowSettings(settings);
  for (const auto& [name, text] : changes) {
    if (!TRY(FindFlag(name))->may_change)
      return Fail(ErrorCode::kInvalid, "{} cannot be changed; create a new sequence", FlagName(name));
    flags[name] = text;
  }
  return ParseSettings(flags);
}

}  // namespace idlease
