// `idlease recover`.
#include <algorithm>

#include "cli/command.h"
#include "cli/table.h"
#include "common/api/recovery.h"
#include "common/io/host.h"

namespace idlease {
namespace {

Failure AllocatorTooOld() {
  return Fail(ErrorCode::kWrongVersion,
              "the allocator is of release 0.1.0, which would ignore these options; upgrade it first");
}

Result<Margins> ReadMargins(const Options& options) {
  Margins margins;
  if (options.Has("margin"))
    margins.margin = TRY(options.Get("margin", [](std::string_view text) { return ParseInteger(text, 0); }));
  for (const std::string& floor : options.All("floor")) {
    const std::vector<std::string_view> parts = Split(floor, '=');
    if (parts.size() != 2) return Fail(ErrorCode::kInvalid, "--floor: {} is not NAME=N", Quote(floor));
    const std::int64_t least = TRY(Within("--floor", ParseInteger(parts[1], 0)));
    margins.floors.push_back({std::string(parts[0]), least});
  }
  for (const std::string& hold : options.All("hold-workers")) {
    const std::vector<std::string_view> parts = Split(hold, '=');
    if (parts.size() > 2)
      return Fail(ErrorCode::kInvalid, "--hold-workers: {} is not DURATION or NAME=DURATION", Quote(hold));
    const Duration length = TRY(Within("--hold-workers", ParseDuration(parts.back())));
    if (parts.size() == 1) margins.hold_workers = std::max(margins.hold_workers.value_or(length), length);
    if (parts.size() == 2) margins.holds[std::string(parts[0])] = length;
  }
  margins.moved = options.Has("moved");
  return margins;
}

std::string Section(std::string_view title, std::vector<std::string> lines) {
  if (lines.empty()) return "";
  return fmt::format("{}:\n  {}\n", title, Join(FirstFew(std::move(lines)), "\n  "));
}

// All of them, since users need each one to repair their data.
std::string SuspectsText(const RecoveryPlan& plan) {
  std::string text;
  for (const SuspectInfo& suspect : plan.suspects) text += fmt::format("  {}\n", suspect.message);
  return text.empty() ? "" : "Check your data for duplicates:\n" + text;
}

constexpr const char* kWhatIsLost =
    "Sequences and settings will be as the newest copy has them. Any later ones are lost.\n"
    "Take a new backup afterwards, since an older one does not know what this recovery skips.\n"
    "If this is a copy of a cluster that still serves, stop here, and use `restore --as-copy` instead.\n";

constexpr const char* kWhatMovedMeans =
    "You confirm that the original directory has not served since this copy was made. Delete it: if it ever "
    "runs again, it will repeat IDs.\n";
constexpr const char* kWhatShortenedMeans =
    "That shortens the wait. You confirm that every agent from before the recovery has stopped by then.\n";

std::string PlanText(const RecoveryPlan& plan) {
  std::vector<std::string> steps;
  steps.reserve(plan.holds.size());
  for (const HoldBack& hold : plan.holds)
    steps.push_back(fmt::format("lease no worker ID of {} until {}", hold.sequence, FormatTime(hold.until)));
  if (plan.only_holds) return Section("Plan", steps);
  steps.emplace_back("have agents lease their worker IDs afresh");
  if (!plan.doubts.empty()) steps.emplace_back("have agents drop the blocks that they hold");
  for (const std::string& name : plan.lost)
    steps.push_back(
        fmt::format("forget {}; to create it again, see \"A lost cluster\" in docs/runbooks.md", name));
  for (const CounterMove& move : plan.counters) {
    steps.push_back(fmt::format("resume {} above {} (the store has {}){}", move.sequence, move.recovered,
                                move.stored ? std::to_string(*move.stored) : "nothing",
                                move.exhausts ? ", which exhausts it" : ""));
  }
  return Section("Evidence", plan.evidence) + Section("In doubt", plan.doubts) + SuspectsText(plan) +
         Section("Plan", steps) + (plan.doubts.empty() ? "" : kWhatIsLost);
}

// One margin serves sequences of every size, so it may end a small one only if that is asked for by name.
Result<void> CheckMargin(const RecoveryPlan& plan, const Margins& margins) {
  std::vector<std::string> ended;
  for (const CounterMove& move : plan.counters) {
    const auto is_its = [&](const auto& floor) { return floor.sequence == move.sequence; };
    if (move.exhausts && std::ranges::none_of(margins.floors, is_its)) ended.push_back(move.sequence);
  }
  if (ended.empty()) return {};
  return Fail(ErrorCode::kRefused,
              "the margin would exhaust {} for good. Give each its own --floor NAME=N, above all that it can "
              "have leased",
              Join(FirstFew(std::move(ended)), ", "));
}

Result<void> RunRecovery(Invocation& call) {
  Recover request;
  request.margins = TRY(ReadMargins(call.options()));
  const std::vector<Url> allocators = TRY(call.Allocators());
  for (std::size_t i = 0; allocators.size() > 1 && i < allocators.size(); ++i) {
    Result<ArchiveText> witness = call.CallAt(i, GetWitness());
    if (witness) request.witnesses.push_back(std::move(witness->text));
    if (!witness)
      Invocation::Remark(
          fmt::format("No witness from {}: {}", allocators[i].address.Text(), witness.error().message));
  }
  const auto send = [&] {
    request.time = ReadWallClock();
    return call.Call(request, kArchiveTimeout);
  };
  RecoveryPlan plan = TRY(send());
  if (plan.obstacle) {
    TRY(call.Show(plan, PlanText));
    return *plan.obstacle;
  }
  if (plan.snowflake_resumes_at && plan.holds.empty()) return AllocatorTooOld();
  if (plan.needed) {
    TRY(CheckMargin(plan, request.margins));
    const char* const vouched = request.margins.moved ? kWhatMovedMeans
                                : plan.only_holds     ? kWhatShortenedMeans
                                                      : "";
    TRY(call.Confirm(Trim(PlanText(plan) + vouched)));
    request.apply = true;
    plan = TRY(send());
  }
  return call.Show(plan, [](const RecoveryPlan& done) -> std::string {
    if (!done.applied) return "There is nothing to recover.\n";
    if (done.only_holds)
      return fmt::format("Snowflake IDs resume at {}.\n", FormatTime(*done.snowflake_resumes_at));
    return fmt::format("{}Recovered. Leasing resumes within {}{}.\n", SuspectsText(done),
                       FormatDuration(kWitnessWait + kRecheckInterval + kRecheckInterval),
                       done.snowflake_resumes_at
                           ? "; Snowflake IDs resume at " + FormatTime(*done.snowflake_resumes_at)
                           : "");
  });
}

}  // namespace

Commands RecoveryCommands() {
  const Flags recover_flags{
      {"margin", "N",
       "skip this many IDs of each range and code sequence, in case more were leased than any allocator "
       "remembers"},
      {.name = "floor",
       .placeholder = "NAME=N",
       .help = "resume this sequence at N or above, with no margin",
       .repeats = true},
      {.name = "hold-workers",
       .placeholder = "[NAME=]DURATION",
       .help = "how long old agents may still use their Snowflake worker IDs; 0s ends a wait",
       .repeats = true},
      {"moved", "", "the state directory was moved: its original has not served since the copy was made"}};
  return {
      {"recover", "", "resume leasing safely after the store was restored, wiped or copied", recover_flags,
       RunRecovery},
  };
}

}  // namespace idlease
