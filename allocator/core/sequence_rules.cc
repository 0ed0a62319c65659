#include "allocator/core/sequence_rules.h"

#include <algorithm>

#include "allocator/core/suspects.h"
#include "common/core/enum_names.h"
#include "common/core/random.h"
#include "common/core/word_filter.h"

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

Result<void> CheckTimeFits(const Layout& layout, WallTime now) {
  if (layout.epoch > now) {
    return Fail(Code::kInvalid, "the epoch {} is in the future", FormatTime(layout.epoch));
  }
  if (layout.End() <= now) {
    return Fail(Code::kInvalid,
                "{} time bits of {} from {} ran out at {}; use more bits, a longer --tick or a later --epoch",
                layout.bits.time, FormatDuration(layout.tick), FormatTime(layout.epoch),
                FormatTime(layout.End()));
  }
  return {};
}

// A list in another format would block nothing.
Result<void> CheckWordsAreBare(const CodeSettings& code) {
  for (const std::string_view word : SplitWords(code.blocklist)) {
    const std::size_t mark =
        word.starts_with('#') || word.starts_with('\'') ? 0 : word.find_first_of(",;|\"");
    if (mark == std::string_view::npos || code.alphabet.find(word[mark]) != std::string::npos) continue;
    return Fail(
        Code::kInvalid,
        "--blocklist: {} is not a bare word; put one on each line, with no quotes, comment or other column",
        Quote(word));
  }
  return {};
}

// With too many words, an agent would run through the whole sequence in search of a code that it may issue.
Result<void> CheckBlocklist(const Settings& settings) {
  constexpr int kSamples = 1'000;
  if (settings.code() == nullptr) return {};
  TRY(CheckWordsAreBare(*settings.code()));
  const WordFilter words(settings.code()->blocklist);
  const Numerals numerals = *settings.Spelling();
  Random random(1);
  int passed = 0;
  for (int i = 0; i < kSamples; ++i)
    passed += words.Blocks(numerals.Text(random.Between<std::int64_t>(0, settings.Max()))) ? 0 : 1;
  if (passed >= kSamples / 20) return {};
  return Fail(Code::kInvalid,
              "blocked words would rule out {}% of the codes, and the limit is 95%; drop the shortest words "
              "of --blocklist, or change --alphabet",
              100 - 100 * passed / kSamples);
}

void SetFormat(Terms& terms) {
  if (const int format = FormatOf(terms.settings); format > kFirstFormat) terms.format = format;
}

Result<void> ChangeBounds(Sequence& sequence, RangeSettings& range, const ChangeSequence& change) {
  const bool max_changed = change.settings.contains("max");
  if (max_changed && range.max < sequence.leased_through) {
    return Fail(Code::kRefused, "--max {} is below the counter: IDs up to {} are leased", range.max,
                sequence.leased_through);
  }
  if (const std::optional<std::int64_t> floor = change.floor) {
    if (const std::int64_t least = std::max(range.start, sequence.terms.floor); *floor < least) {
      return Fail(Code::kRefused, "--floor {} is below {}, and no command lowers a counter", *floor, least);
    }
    if (!range.FirstAbove(*floor - 1)) {
      return Fail(Code::kRefused, "--floor {} leaves no ID up to the maximum, {}", *floor, range.max);
    }
    sequence.terms.floor = *floor;
    sequence.leased_through = std::max(sequence.leased_through, *floor - 1);
  }
  sequence.block_size_chosen |= change.settings.contains("block_size");
  if (!sequence.block_size_chosen && (max_changed || change.floor)) {
    range.block_size = range.DefaultBlockSize(sequence.leased_through);
  }
  return {};
}

}  // namespace

void Author::Log(std::vector<Event>& events, std::string action, std::string detail) const {
  Remember(events, {now, name, {}, std::move(action), std::move(detail)}, kMaxEvents);
}

Result<Sequence> NewSequence(const SettingFlags& flags, int page_size, const Author& author) {
  const Settings settings = TRY(ParseSettings(flags));
  if (const SnowflakeSettings* snowflake = settings.snowflake())
    TRY(CheckTimeFits(snowflake->layout, author.now));
  TRY(CheckBlocklist(settings));
  Sequence sequence{.terms = {.settings = settings},
                    .created_with = settings,
                    .created_at = author.now,
                    .block_size_chosen = flags.contains("block_size"),
                    .leased_through = settings.range() != nullptr ? settings.range()->start - 1 : -1,
                    .ledger = {.page_size = page_size},
                    .workers_from = WallTime()};
  SetFormat(sequence.terms);
  author.Log(sequence.events, "create", Join(AsWords(ShowSettings(settings)), " "));
  return sequence;
}

Result<void> CheckSameSettings(std::string_view name, const Sequence& existing, const Settings& wanted) {
  if (existing.terms.state == SequenceState::kRetired) {
    return Fail(Code::kRefused, "{} is retired, and a retired name is never reused", name);
  }
  if (wanted == existing.created_with || wanted == existing.terms.settings) return {};
  return Fail(Code::kRefused, "{} exists with other settings: {}; see `idlease sequence show {}`", name,
              Join(AsWords(Differences(existing.terms.settings, wanted)), " "), name);
}

Result<void> ApplyChange(Sequence& sequence, const ChangeSequence& change, const Author& author) {
  if (sequence.terms.state == SequenceState::kRetired && change.state != SequenceState::kRetired) {
    return CheckActive(change.name, sequence.terms);
  }
  Sequence changed = sequence;
  Terms& terms = changed.terms;
  terms.settings = TRY(ChangeSettings(terms.settings, change.settings));
  TRY(CheckBlocklist(terms.settings));
  SetFormat(terms);
  if (RangeSettings* range = terms.settings.range()) {
    TRY(ChangeBounds(changed, *range, change));
  } else if (change.floor) {
    return Fail(Code::kInvalid, "--floor needs a range or code sequence, and {} is neither", change.name);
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
  std::string cure;
  if (namesake.snowflake) {
    const WallTime free_at = FromUnixMillis(namesake.bound);
    if (free_at <= now) return {};
    cure = fmt::format("wait until its worker ID ends at {}", FormatTime(free_at));
  } else if (settings.code() != nullptr) {
    if (!settings.code()->taken.empty()) return {};
    cure = "give this one the codes that exist, with --taken";
  } else {
    if (std::max(settings.range()->start, sequence.terms.floor) > namesake.bound) return {};
    cure = fmt::format("give this one a --start or a --floor far above {}, which that one had reached",
                       namesake.bound);
  }
  return Fail(
      Code::kRefused,
      "the agent {} has leases of {} from an older cluster, whose IDs this one would issue again. Restore "
      "that cluster, or {}; see \"A lost cluster\" in docs/runbooks.md",
      Quote(namesake.agent), name, cure);
}

SequenceInfo DescribeSequence(std::string name, const Sequence& sequence) {
  const Terms& terms = sequence.terms;
  SequenceInfo info{std::move(name), terms.settings.kind(), terms.state, sequence.created_at, {}, {},
                    terms.settings};
  if (const RangeSettings* range = terms.settings.range())
    info.next = range->FirstAbove(sequence.leased_through);
  if (terms.floor > 0) info.floor = terms.floor;
  for (const Suspect& suspect : sequence.suspects)
    info.suspects.push_back(DescribeSuspect(info.name, sequence, suspect));
  return info;
}

}  // namespace idlease
