// `idlease sequence ...`

#include "cli/command.h"
#include "cli/propagation.h"
#include "cli/table.h"
#include "cli/taken_file.h"
#include "common/base/names.h"
#include "common/ids/setting_flags.h"
#include "common/ids/word_filter.h"

namespace idlease {
namespace {

std::string Detail(const SequenceInfo& sequence) {
  Table table;
  table.Row("name", sequence.name).Row("kind", sequence.kind).Row("state", sequence.state);
  table.Row("created", sequence.created_at);
  if (sequence.settings.counter() != nullptr) table.Row("next", sequence.next);
  if (sequence.floor) table.Row("floor", sequence.floor);
  const SettingFlags settings = Abridge(ShowSettings(sequence.settings));
  for (const SettingFlag& flag : AllSettingFlags()) {
    const auto setting = settings.find(flag.name);
    if (flag.name == "kind" || setting == settings.end()) continue;
    table.Row(Replace(flag.name, '_', '-'), setting->second);
  }
  for (const SuspectInfo& suspect : sequence.suspects) table.Row("warning", suspect.message);
  return table.Render();
}

// Replaces the names of the files that the user gave with what the sequence records of them. `base` is what
// the flags will change, if anything.
Result<SettingFlags> ResolveFiles(const Options& options, const Settings* base) {
  SettingFlags flags = GivenSettings(options);
  // Everything else is checked first, since a filter can take a while to make.
  for (const char* name : {"blocklist", "taken"}) {
    if (flags.contains(name)) flags[name].clear();
  }
  const auto parse = [&] { return base != nullptr ? ChangeSettings(*base, flags) : ParseSettings(flags); };
  TRY(parse());
  if (const std::optional<std::string> file = options.Find("blocklist"))
    flags["blocklist"] = TRY(Within(*file, ParseBlocklist(TRY(ReadTextFile(*file)))));
  if (const std::optional<std::string> file = options.Find("taken"))
    flags["taken"] = TRY(WriteTakenFilter(*file, *TRY(parse()).code(), TRY(options.Require("filter-dir"))));
  return flags;
}

Result<void> Change(Invocation& call, const ChangeSequence& request) {
  const SequenceChanged changed = TRY(call.Call(request));
  const std::vector<std::string> behind = TRY(AwaitAgents(call, changed));
  TRY(call.Show<SequenceInfo>(changed, Detail));
  if (behind.empty()) return {};
  const std::string news = fmt::format(
      "the change is made, but these agents have not confirmed it, and serve as before if they are running: "
      "{}",
      Join(behind, ", "));
  if (request.floor || request.settings.contains("taken") || request.settings.contains("blocklist") ||
      request.state.value_or(SequenceState::kActive) != SequenceState::kActive)
    return Failure{ErrorCode::kRefused, news};
  Invocation::Remark(news);
  return {};
}

// Empty unless the blocks are so large that restarts alone could use the sequence up.
std::optional<std::string> WarnOfLargeBlocks(const std::string& name, const Settings& settings,
                                             std::int64_t leased_through) {
  const CounterSettings* counter = settings.counter();
  if (counter == nullptr || counter->block_size <= kAlwaysSafeBlockSize) return std::nullopt;
  const std::int64_t remaining = counter->CountAbove(leased_through);
  const std::int64_t block_size = counter->BlockSizeAt(leased_through);
  if (remaining == 0 || remaining / block_size >= kFewestBlocksUnasked) return std::nullopt;
  return fmt::format(
      "Each start of an agent will take a block of {} of the {} IDs that {} has left, and a restart loses "
      "what is "
      "unused. So about {} starts would use it up. Without --block-size, a block would have {}.",
      block_size, remaining, name, (remaining - 1) / block_size + 1,
      counter->DefaultBlockSize(leased_through));
}

Result<void> Create(Invocation& call) {
  TRY(CheckSequenceName(call.arguments()[0]));
  const SettingFlags settings = TRY(ResolveFiles(call.options(), nullptr));
  const CreateSequence request{.name = call.arguments()[0], .settings = settings};
  if (const auto warning = WarnOfLargeBlocks(request.name, TRY(ParseSettings(settings)), -1))
    TRY(call.Confirm(*warning));
  return call.Show(TRY(call.Call(request)), Detail);
}

Result<void> Set(Invocation& call) {
  ChangeSequence request{.name = call.arguments()[0]};
  if (call.options().Has("floor")) {
    request.floor =
        TRY(call.options().Get("floor", [](std::string_view text) { return ParseInteger(text, 0); }));
  }
  if (GivenSettings(call.options()).empty() && !request.floor)
    return Fail(ErrorCode::kInvalid, "give something to change, such as --floor or --max; see --help");

  const SequenceInfo before = TRY(call.Call(ShowSequence{.name = request.name}));
  request.settings = TRY(ResolveFiles(call.options(), &before.settings));
  const Settings after = TRY(ChangeSettings(before.settings, request.settings));
  std::vector<std::string> effects;
  if (const CounterSettings* counter = before.settings.counter()) {
    if (request.floor > std::max(counter->start, before.floor.value_or(0))) {
      effects.push_back(fmt::format("{} will never again issue {} below {}. Its counter is at {}.",
                                    request.name,
                                    before.kind == Kind::kCode ? "the code of a counter value" : "an ID",
                                    *request.floor, before.next.value_or(counter->max)));
    }
    const std::int64_t leased_through =
        std::max(before.next.value_or(counter->max), request.floor.value_or(0)) - 1;
    const auto warning = WarnOfLargeBlocks(request.name, after, leased_through);
    if (warning && request.settings.contains("block_size")) effects.push_back(*warning);
    if (counter->max <= kJsSafeMax && after.counter()->max > kJsSafeMax) {
      effects.push_back(
          fmt::format("With a maximum above {}, INCR and INCRBY stop working on {}; callers need LPOP.",
                      kJsSafeMax, request.name));
    }
  }
  if (after.Spelling() && after.Spelling()->width() != before.settings.Spelling()->width()) {
    effects.push_back(
        fmt::format("IDs of {} will have {} characters, not {}, and will not sort with the old ones.",
                    request.name, after.Spelling()->width(), before.settings.Spelling()->width()));
  }
  if (after.code() != nullptr && after.code()->taken != before.settings.code()->taken) {
    effects.push_back(fmt::format(
        "{} will skip the codes of this filter alone, and stop on any agent that lacks it. Copy it first.",
        request.name));
  }
  if (!effects.empty()) TRY(call.Confirm(Join(effects, "\n")));
  return Change(call, request);
}

template <SequenceState State>
Result<void> SetState(Invocation& call) {
  const std::string& name = call.arguments()[0];
  if (State == SequenceState::kRetired) {
    TRY(call.Call(ShowSequence{.name = name}));
    TRY(call.Confirm(
        fmt::format("{} will never issue an ID again, and its name can never be reused.", name)));
  }
  return Change(call, {.name = name, .state = State});
}

Result<void> ShowOne(Invocation& call) {
  return call.Show(TRY(call.Call(ShowSequence{.name = call.arguments()[0]})), Detail);
}

Result<void> List(Invocation& call) {
  return call.Show(TRY(call.Call(ListSequences())), [](const SequenceList& list) {
    Table table;
    table.Row("NAME", "KIND", "STATE", "NEXT", "ENDS AT");
    for (const SequenceInfo& sequence : list.sequences) {
      const std::string end = sequence.settings.ByResource(
          [](const CounterSettings& counter) { return std::to_string(counter.max); },
          [](const SnowflakeSettings& snowflake) { return FormatTime(snowflake.layout.End()); });
      table.Row(sequence.name, sequence.kind, sequence.state, sequence.next, end);
    }
    return table.Render();
  });
}

}  // namespace

Commands SequenceCommands() {
  const Flags filter_flags{{"filter-dir", "DIR", "where --taken writes its filter", "."}};
  std::vector<std::string_view> changeable;
  for (const SettingFlag& flag : AllSettingFlags()) {
    if (flag.may_change) changeable.push_back(flag.name);
  }
  const Flags set_flags = Flags{{"floor", "N", "issue no ID below this from now on"}} +
                          FlagsForSettings(changeable) + filter_flags;
  return {
      {"sequence create", "NAME", "create a sequence", FlagsForSettings() + filter_flags, Create},
      {"sequence list", "", "list the sequences", {}, List},
      {"sequence show", "NAME", "show a sequence's settings and counter", {}, ShowOne},
      {"sequence set", "NAME", "change a sequence", set_flags, Set},
      {"sequence pause",
       "NAME",
       "stop issuing a sequence's IDs, until it is resumed",
       {},
       SetState<SequenceState::kPaused>},
      {"sequence resume",
       "NAME",
       "issue a paused sequence's IDs again",
       {},
       SetState<SequenceState::kActive>},
      {"sequence retire",
       "NAME",
       "stop issuing a sequence's IDs for good",
       {},
       SetState<SequenceState::kRetired>},
  };
}

}  // namespace idlease
