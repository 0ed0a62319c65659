#include "allocator/core/leasing/sequence_rules.h"

#include <algorithm>

#include "allocator/core/rollback/suspects.h"
#include "common/base/enum_names.h"

namespace idlease {
namespace {

std::vector<std::string> AsWords(const SettingFlags& flags) {
  std::vector<std::string> words;
  for (const auto& [name, text] : Abridge(flags)) words.push_back(fmt::format("{} {}", FlagName(name), text));
  return words;
}

// The flags of `settings` that differ from those of `other`.
SettingFlags Differences(const Settings& settings, const Settings& other) {
  SettingFlags flags = ShowSettings(settings);
  for (const auto& [name, text] : ShowSettings(other)) {
    if (flags.contains(name) && flags[name] == text) flags.erase(name);
  }
  return flags;
}

Result<void> CheckCanIssue(const Settings& settings, WallTime now) {
  return settings.ByKind([&](const auto& own) { return own.CheckCanIssue(now); });
}

void SetFormat(Terms& terms) {
  if (const int format = FormatOf(terms.settings); format > kFirstFormat) terms.format = format;
}

Result<void> ChangeBounds(Sequence& sequence, CounterSettings& counter, const ChangeSequence& change) {
  const bool max_changed = change.settings.contains("max");
  if (max_changed && counter.max < sequence.leased_through) {
    return Fail(ErrorCode::kRefused, "--max {} is below the counter: IDs up to {} are leased", counter.max,
                sequence.leased_through);
  }
  if (const std::optional<std::int64_t> floor = change.floor) {
    if (const std::int64_t least = std::max(counter.start, sequence.terms.floor); *floor < least) {
      return Fail(ErrorCode::kRefused, "--floor {} is below {}, and no command lowers a counter", *floor,
                  least);
    }
    if (!counter.FirstAbove(*floor - 1)) {
      return Fail(ErrorCode::kRefused, "--floor {} leaves no ID up to the maximum, {}", *floor, counter.max);
    }
    sequence.terms.floor = *floor;
    sequence.leased_through = std::max(sequence.leased_through, *floor - 1);
  }
  sequence.block_size_chosen |= change.settings.contains("block_size");
  if (!sequence.block_size_chosen && (max_changed || change.floor)) {
    counter.block_size = counter.DefaultBlockSize(sequence.leased_through);
  }
  return {};
}

}  // namespace

void Author::Log(std::vector<Event>& events, std::string action, std::string detail) const {
  Remember(events, {now, name, {}, std::move(action), std::move(detail)}, kMaxEvents);
}

Result<Sequence> NewSequence(const SettingFlags& flags, int page_size, const Author& author) {
  const Settings settings = TRY(ParseSettings(flags));
  TRY(CheckCanIssue(settings, author.now));
  Sequence sequence{.terms = {.settings = settings},
                    .created_with = settings,
                    .created_at = author.now,
                    .block_size_chosen = flags.contains("block_size"),
                    .leased_through = settings.counter() != nullptr ? settings.counter()->start - 1 : -1,
                    .ledger = {.page_size = page_size},
                    .workers_from = WallTime()};
  SetFormat(sequence.terms);
  author.Log(sequence.events, "create", Join(AsWords(ShowSettings(settings)), " "));
  return sequence;
}

Result<void> CheckSameSettings(std::string_view name, const Sequence& existing, const Settings& wanted) {
  if (existing.terms.state == SequenceState::kRetired) {
    return Fail(ErrorCode::kRefused, "{} is retired, and a retired name is never reused", name);
  }
  if (wanted == existing.created_with || wanted == existing.terms.settings) return {};
  return Fail(ErrorCode::kRefused, "{} exists with other settings: {}; see `idlease sequence show {}`", name,
              Join(AsWords(Differences(existing.terms.settings, wanted)), " "), name);
}

Result<void> ApplyChange(Sequence& sequence, const ChangeSequence& change, const Author& author) {
  if (sequence.terms.state == SequenceState::kRetired && change.state != SequenceState::kRetired) {
    return CheckActive(change.name, sequence.terms);
  }
  Sequence changed = sequence;
  Terms& terms = changed.terms;
  terms.settings = TRY(ChangeSettings(terms.settings, change.settings));
  if (terms.settings.of_kind != sequence.terms.settings.of_kind)
    TRY(CheckCanIssue(terms.settings, author.now));
  SetFormat(terms);
  if (CounterSettings* counter = terms.settings.counter()) {
    TRY(ChangeBounds(changed, *counter, change));
  } else if (change.floor) {
    return Fail(ErrorCode::kInvalid, "--floor needs a range or code sequence, and {} is neither",
                change.name);
  }

  if (change.state == SequenceState::kActive && changed.namesake)
    TRY(CheckApart(change.name, changed, *changed.namesake, author.now));
  if (change.state.value_or(SequenceState::kPaused) != SequenceState::kPaused) changed.namesake.reset();
  terms.namesake = changed.namesake.has_value();

  SettingFlags differences = Differences(terms.settings, sequence.terms.settings);
  if (terms.floor != sequence.terms.floor) differences["floor"] = std::to_string(terms.floor);
  if (!differences.empty()) author.Log(changed.events, "set", Join(AsWords(differences), " "));
  if (change.state && change.state != terms.state) {
    terms.state = *change.state;
    static const std::map<SequenceState, std::string> kActions{{SequenceState::kActive, "resume"},
                                                               {SequenceState::kPaused, "pause"},
                                                               {SequenceState::kRetired, "retire"}};
    author.Log(changed.events, kActions.at(terms.state), "");
  }
  ++terms.version.changes;
  sequence = std::move(changed);
  return {};
}

Result<void> CheckApart(std::string_view name, const Sequence& sequence, const Namesake& namesake,
                        WallTime now) {
  const Settings& settings = sequence.terms.settings;
  if (namesake.snowflake != (settings.snowflake() != nullptr)) return {};
  using Cure = std::optional<std::string>;
  const Cure cure = settings.ByKind(
      [&](const RangeSettings& range) -> Cure {
        if (std::max(range.counter.start, sequence.terms.floor) > namesake.bound) return std::nullopt;
        return fmt::format("give this one a --start or a --floor far above {}, which that one had reached",
                           namesake.bound);
      },
      [&](const SnowflakeSettings&) -> Cure {
        const WallTime free_at = FromUnixMillis(namesake.bound);
        if (free_at <= now) return std::nullopt;
        return fmt::format("wait until its worker ID ends at {}", FormatTime(free_at));
      },
      [&](const CodeSettings& code) -> Cure {
        if (!code.taken.empty()) return std::nullopt;
        return "give this one the codes that exist, with --taken";
      });
  if (!cure) return {};
  return Fail(
      ErrorCode::kRefused,
      "the agent {} has leases of {} from an older cluster, whose IDs this one would issue again. Restore "
      "that cluster, or {}; see \"A lost cluster\" in docs/runbooks.md",
      Quote(namesake.agent), name, *cure);
}

SequenceInfo DescribeSequence(std::string name, const Sequence& sequence) {
  const Terms& terms = sequence.terms;
  SequenceInfo info{std::move(name), terms.settings.kind(), terms.state, sequence.created_at, {}, {},
                    terms.settings};
  if (const CounterSettings* counter = terms.settings.counter())
    info.next = counter->FirstAbove(sequence.leased_through);
  if (terms.floor > 0) info.floor = terms.floor;
  for (const Suspect& suspect : sequence.suspects)
    info.suspects.push_back(DescribeSuspect(info.name, sequence, suspect));
  return info;
}

}  // namespace idlease
