#include "common/core/setting_flags.h"

#include <algorithm>

#include "common/core/enum_names.h"
#include "common/core/limits.h"
#include "common/core/permutation.h"
#include "common/core/text.h"
#include "common/core/word_filter.h"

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
       "how long a steady agent serves through an outage (default 30m)",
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
       "IDs in a block (default 1000000, or 1/50000 of what remains)",
       kMayChange},
      {"step", "K", {kRange}, "issue every Kth number (default 1)"},
      {"offset", "R", {kRange}, "with --step, the remainder that every ID leaves (default 0)"},
      {"layout", "NAME", {kSnowflake}, "default, twitter, discord, instagram or js-safe"},
      {"epoch", "TIME", {kSnowflake}, "the time of tick 0, in place of the layout's"},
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
  if (flag == Flags().end()) return Fail(Code::kInvalid, "{} is not a setting", Quote(name));
  return &*flag;
}

Result<void> CheckApplies(std::string_view name, Kind kind) {
  const std::vector<Kind>& kinds = TRY(FindFlag(name))->kinds;
  if (kinds.empty() || std::ranges::count(kinds, kind) > 0) return {};
  std::vector<std::string> names;
  std::ranges::transform(kinds, std::back_inserter(names), NameOf<Kind>);
  return Fail(Code::kInvalid, "{} needs --kind {}", FlagName(name), Join(names, " or "));
}

// Replaces `setting` if its flag was given.
template <typename T>
Result<void> Override(const SettingFlags& flags, std::string_view name, T& setting, auto parse) {
  const auto flag = flags.find(name);
  if (flag != flags.end()) setting = TRY(Within(FlagName(name), parse(flag->second)));
  return {};
}

auto IntegerFrom(std::int64_t least, std::int64_t most = kInt64Max) {
  return [=](std::string_view text) { return ParseInteger(text, least, most); };
}

auto DurationFrom(Duration least, Duration most) {
  return [=](std::string_view text) -> Result<Duration> {
    const Duration duration = TRY(ParseDuration(text));
    if (duration >= least && duration <= most) return duration;
    return Fail(Code::kInvalid, "{} is not from {} to {}", text, FormatDuration(least), FormatDuration(most));
  };
}

Result<std::int64_t> ParseMax(std::string_view text) {
  if (text == "int32") return std::numeric_limits<std::int32_t>::max();
  if (text == "js-safe") return kJsSafeMax;
  if (text == "int64") return kInt64Max;
  Result<std::int64_t> max = ParseInteger(text, 0);
  if (!max) return Fail(Code::kInvalid, "{}, nor int32, js-safe or int64", max.error().message);
  return max;
}

Result<std::optional<std::int64_t>> ParseRate(std::string_view text) {
  if (text == kNone) return std::nullopt;
  const Result<std::int64_t> rate = ParseInteger(text, 1, kMaxRun);
  if (!rate) return Fail(Code::kInvalid, "{}, nor {}", rate.error().message, kNone);
  return *rate;
}

Result<std::vector<std::pair<int, int>>> ParseWorkerList(std::string_view text, int workers) {
  std::vector<std::pair<int, int>> ranges;
  if (text.empty()) return ranges;
  for (const std::string_view part : Split(text, ',')) {
    const std::vector<std::string_view> ends = Split(part, '-');
    if (ends.size() > 2) return Fail(Code::kInvalid, "{} is not a number or a range like 0-63", Quote(part));
    const std::int64_t first = TRY(ParseInteger(ends.front(), 0, workers - 1));
    ranges.emplace_back(first, TRY(ParseInteger(ends.back(), first, workers - 1)));
  }
  if (ranges.size() > kMaxExcludedRanges) {
    return Fail(Code::kInvalid, "the limit is {} ranges, and there are {}", kMaxExcludedRanges,
                ranges.size());
  }
  std::ranges::sort(ranges);
  return ranges;
}

Result<RangeSettings> ParseRange(const SettingFlags& flags, RangeSettings range) {
  TRY(Override(flags, "start", range.start, IntegerFrom(0)));
  TRY(Override(flags, "max", range.max, ParseMax));
  TRY(Override(flags, "step", range.step, IntegerFrom(1)));
  TRY(Override(flags, "offset", range.offset, IntegerFrom(0)));
  if (range.offset >= range.step)
    return Fail(Code::kInvalid, "--offset {} is not below --step {}", range.offset, range.step);
  if (!range.FirstAbove(-1)) {
    return Fail(Code::kInvalid, "no ID lies from --start {} to --max {}", range.start, range.max);
  }
  range.block_size = range.DefaultBlockSize(-1);
  TRY(Override(flags, "block_size", range.block_size, IntegerFrom(1)));
  return range;
}

Result<SnowflakeSettings> ParseSnowflake(const SettingFlags& flags) {
  SnowflakeSettings snowflake{.layout = *FindLayout("default")};
  Layout& layout = snowflake.layout;
  TRY(Override(flags, "layout", layout, FindLayout));
  TRY(Override(flags, "epoch", layout.epoch, ParseTime));
  TRY(Override(flags, "bits", layout.bits, ParseBits));
  TRY(Override(flags, "tick", layout.tick, DurationFrom(1ms, kMaxTick)));
  TRY(Override(flags, "exclude_workers", snowflake.excluded,
               [&](std::string_view text) { return ParseWorkerList(text, layout.Workers()); }));
  if (snowflake.PoolSize() == 0) return Fail(Code::kInvalid, "--exclude-workers leaves no worker ID");
  return snowflake;
}

Result<CodeSettings> ParseCode(const SettingFlags& flags) {
  CodeSettings code{.alphabet = std::string(kBase62)};
  std::int64_t length = 7;
  TRY(Override(flags, "alphabet", code.alphabet, ParseAlphabet));
  TRY(Override(flags, "length", length, IntegerFrom(1, 1'000)));
  code.length = static_cast<std::size_t>(length);
  const std::optional<std::int64_t> codes = CountTexts(code.alphabet, code.length);
  if (!codes) {
    return Fail(Code::kInvalid, "--length {} makes 2^63 codes or more; the longest in this alphabet is {}",
                length, WidthOf(kInt64Max, code.alphabet) - 1);
  }
  code.counter = TRY(ParseRange(flags, {.start = 0, .max = *codes - 1}));
  if (const auto name = flags.find("algorithm"); name != flags.end() && name->second != kPermutationName)
    return Fail(Code::kInvalid, "--algorithm {} is not {}, the only one", Quote(name->second),
                kPermutationName);
  TRY(Override(flags, "blocklist", code.blocklist, ParseBlocklist));
  TRY(Override(flags, "taken", code.taken, [](std::string_view hash) -> Result<std::string> {
    if (!hash.empty()) TRY(CheckSha256(hash));
    return std::string(hash);
  }));
  return code;
}

void Show(const CodeSettings& code, SettingFlags& flags) {
  flags["start"] = std::to_string(code.counter.start);
  flags["block_size"] = std::to_string(code.counter.block_size);
  flags["length"] = std::to_string(code.length);
  flags["alphabet"] = FormatAlphabet(code.alphabet);
  flags["algorithm"] = kPermutationName;
  flags["blocklist"] = code.blocklist;
  flags["taken"] = code.taken;
}

void Show(const RangeSettings& range, SettingFlags& flags) {
  flags["start"] = std::to_string(range.start);
  flags["max"] = std::to_string(range.max);
  flags["block_size"] = std::to_string(range.block_size);
  flags["step"] = std::to_string(range.step);
  flags["offset"] = std::to_string(range.offset);
}

void Show(const SnowflakeSettings& snowflake, SettingFlags& flags) {
  std::vector<std::string> excluded;
  excluded.reserve(snowflake.excluded.size());
  for (const auto& [first, last] : snowflake.excluded) {
    excluded.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  flags["layout"] = snowflake.layout.name;
  flags["epoch"] = FormatTime(snowflake.layout.epoch);
  flags["bits"] = FormatBits(snowflake.layout.bits);
  flags["tick"] = FormatDuration(snowflake.layout.tick);
  flags["exclude_workers"] = Join(excluded, ",");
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
  if (kind == kRange) settings.shape = TRY(ParseRange(flags, {.max = kJsSafeMax}));
  if (kind == kSnowflake) settings.shape = TRY(ParseSnowflake(flags));
  if (kind == kCode) settings.shape = TRY(ParseCode(flags));
  return settings;
}

SettingFlags ShowSettings(const Settings& settings) {
  SettingFlags flags{{"kind", NameOf(settings.kind())}, {"reserve", FormatDuration(settings.reserve)}};
  flags["max_rate"] = settings.max_rate ? std::to_string(*settings.max_rate) : kNone;
  if (settings.kind() != kCode) flags["encoding"] = NameOf(settings.encoding);
  std::visit([&](const auto& shape) { Show(shape, flags); }, settings.shape);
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
      return Fail(Code::kInvalid, "{} cannot be changed; create a new sequence", FlagName(name));
    flags[name] = text;
  }
  return ParseSettings(flags);
}

std::string FlagName(std::string_view setting) { return "--" + Replace(setting, '_', '-'); }

}  // namespace idlease
