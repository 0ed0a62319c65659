// `idlease capacity`
#include <charconv>
#include <cmath>

#include "cli/command.h"
#include "cli/table.h"
#include "common/api/sequences.h"
#include "common/ids/setting_flags.h"
#include "common/io/host.h"

namespace idlease {
namespace {

// Reads a number from the start of `text`, and leaves the rest.
std::optional<double> TakeNumber(std::string_view& text) {
  double number = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
  text = {stop, text.end()};
  return number;
}

// Returns IDs a day.
Result<double> ParseRate(std::string_view text) {
  static const std::map<std::string_view, double> kMultiples{
      {"", 1}, {"k", 1e3}, {"m", 1e6}, {"b", 1e9}, {"g", 1e9}};
  static const std::map<std::string_view, Days> kUnits{{"s", 1s},
                                                       {"sec", 1s},
                                                       {"second", 1s},
                                                       {"min", 1min},
                                                       {"minute", 1min},
                                                       {"h", 1h},
                                                       {"hour", 1h},
                                                       {"d", 24h},
                                                       {"day", 24h},
                                                       {"month", std::chrono::months(1)},
                                                       {"year", std::chrono::years(1)}};
  const std::string lower = Lower(text);
  std::vector<std::string_view> parts = Split(lower, '/');
  if (parts.size() == 1) parts.emplace_back("s");
  const std::optional<double> number = TakeNumber(parts[0]);
  if (number > 0 && parts.size() == 2 && kMultiples.contains(parts[0]) && kUnits.contains(parts[1])) {
    const double per_day = *number * kMultiples.at(parts[0]) / kUnits.at(parts[1]).count();
    if (per_day >= 1e-6 && per_day <= 1e18) return per_day;
  }
  return Fail(ErrorCode::kInvalid, "{} is not a rate such as 5000 (a second), 2k/min or 100M/day",
              Quote(text));
}

using Test = std::function<bool(const Capacity&)>;

Result<Test> ParseFailAt(std::string_view text) {
  if (const Result<Level> level = ParseEnum<Level>(Lower(text)); level && *level != Level::kOk)
    return Test([level = *level](const Capacity& capacity) { return capacity.level >= level; });
  std::string_view rest = text;
  if (const std::optional<double> percent = TakeNumber(rest); percent && *percent <= 100 && rest == "%")
    return Test([ratio = *percent / 100](const Capacity& capacity) { return capacity.used_ratio >= ratio; });
  return Fail(ErrorCode::kInvalid, "{} is not a share such as 70%, nor warning, critical or emergency",
              Quote(text));
}

std::string DescribeModel(const Capacity& capacity) {
  if (capacity.doubling_days) return "doubles in " + FormatRoughly(Days(*capacity.doubling_days));
  if (capacity.free_workers)
    return fmt::format("clock; {} of {} worker IDs free", *capacity.free_workers, *capacity.workers);
  return NameOf(capacity.model);
}

std::string Tabulate(const CapacityList& list) {
  Table table;
  table.Row("NAME", "LEVEL", "USED", "REMAINING", "PER DAY", "WASTED", "RUNS OUT", "MODEL");
  for (const Capacity& c : list.sequences) {
    table.Row(c.name, c.level, FormatShare(c.used_ratio), c.remaining, c.per_day, c.wasted, DescribeEnd(c),
              DescribeModel(c));
  }
  return table.Render();
}

Result<CapacityList> Plan(const Invocation& call) {
  const Settings settings = TRY(ParseSettings(GivenSettings(call.options())));
  const WallTime now = ReadWallClock();
  const double per_day = TRY(call.options().Get("rate", ParseRate));
  const Trend trend{Model::kSteady, per_day};
  const CounterSettings* counter = settings.counter();
  if (const SnowflakeSettings* snowflake = settings.snowflake()) {
    const Layout& layout = snowflake->layout;
    const double per_worker = static_cast<double>(layout.IdsPerTick()) * (Days(1s) / layout.tick);
    const double workers = std::ceil(trend.per_day * Days(1s).count() / per_worker);
    const std::string need =
        fmt::format("One worker ID makes {:.0f} IDs a second, so this rate needs {:.0f} of the {} in a pool.",
                    per_worker, workers, snowflake->PoolSize());
    if (workers > snowflake->PoolSize()) return Failure{ErrorCode::kRefused, need + " Choose another layout"};
    if (!call.json()) Invocation::Remark(need);
  }
  return CapacityList{
      {AssessCapacity("plan", settings, counter != nullptr ? counter->start - 1 : -1, trend, now)}};
}

Result<void> ShowCapacity(Invocation& call) {
  const Options& options = call.options();
  const Test fails = options.Has("fail-at") ? TRY(options.Get("fail-at", ParseFailAt))
                                            : [](const Capacity&) { return false; };
  if (!options.Has("plan") && (options.Has("rate") || !GivenSettings(options).empty()))
    return Fail(ErrorCode::kInvalid, "--rate and a sequence's settings need --plan");
  if (options.Has("plan") && call.FindArgument(0))
    return Fail(ErrorCode::kInvalid, "--plan reads no sequence; give its settings in place of its name");
  const CapacityList list =
      TRY(options.Has("plan") ? Plan(call) : call.Call(GetCapacity{.sequence = call.FindArgument(0)}));
  if (std::ranges::any_of(list.sequences, fails)) call.MarkUnhealthy();
  return call.Show(list, Tabulate);
}

}  // namespace

Commands CapacityCommands() {
  const Flags flags{
      {"fail-at", "LIMIT", "exit 1 at this share, such as 70%, or at warning, critical or emergency"},
      {"plan", "", "offline: how long a new sequence with the settings below would last"},
      {"rate", "RATE", "for --plan: IDs a second, or such as 100M/day"}};
  return {{"capacity", "[NAME]", "show how full each sequence is, and when it runs out",
           flags + FlagsForSettings({"kind", "encoding", "start", "max", "block_size", "step", "offset",
                                     "layout", "epoch", "bits", "tick", "exclude_workers", "length",
                                     "alphabet", "reserve", "max_rate"}),
           ShowCapacity}};
}

}  // namespace idlease
