// What an agent says of its own troubles: to the allocators, for `idlease status`, and in its log.
#include <algorithm>
#include <ranges>

#include "agent/core/agent.h"
#include "common/api/status_summary.h"

namespace idlease {
namespace {

// Empty if it is not being drawn from, or if no lease would help.
std::optional<Duration> Lasts(const Supply& supply, BootTime now) {
  if (supply.terms().state != SequenceState::kActive) return std::nullopt;
  if (!supply.CanServe(now)) return supply.CheckUsable() ? std::optional(0ms) : std::nullopt;
  const std::chrono::duration<double> reserve = supply.Reserve(now);
  return reserve < kLongestRunway ? std::optional(std::chrono::floor<Duration>(reserve)) : std::nullopt;
}

// Callers wait out a shorter failure, and the next try usually ends it.
bool HasLasted(const Backoff& backoff, BootTime now) {
  return backoff.error() && now - backoff.since() >= kCallerDeadline;
}

}  // namespace

std::optional<Runway> Agent::FindFirstDry(BootTime now) const {
  std::optional<Runway> first;
  for (const auto& [name, entry] : entries_) {
    const std::optional<Duration> lasts = Lasts(*entry.supply, now);
    if (lasts && (!first || *lasts < first->lasts)) first = {name, *lasts};
  }
  return first;
}

std::vector<Shortage> Agent::FindShortages(BootTime now) const {
  std::vector<Shortage> shortages;
  std::vector<Shortage> lesser;  // These must not crowd out the others.
  for (const RefusalLog::Refusal* refusal : refusals_.Recent(now)) {
    const auto entry = entries_.find(refusal->sequence);
    const bool is_known = entry != entries_.end();
    const bool over =
        is_known ? CheckCanServe(refusal->sequence, now) && !entry->second.backoff.error() : false;
    const bool is_outage = refusal->error.code == ErrorCode::kUnavailable;
    if (over && !is_outage) continue;
    (is_outage && !over ? shortages : lesser)
        .push_back(
            {.sequence = refusal->sequence, .cause = refusal->error.message, .refused = true, .over = over});
  }
  const auto refusing = std::ssize(shortages);
  for (const auto& [name, entry] : entries_) {
    if (HasLasted(entry.backoff, now) &&
        !std::ranges::contains(shortages.begin(), shortages.begin() + refusing, name, &Shortage::sequence))
      shortages.push_back({name, entry.backoff.error()->message, Lasts(*entry.supply, now)});
  }
  std::ranges::sort(shortages.begin() + refusing, shortages.end(), {},
                    [](const Shortage& shortage) { return shortage.lasts.value_or(kLongestRunway); });
  shortages.append_range(lesser | std::views::as_rvalue);
  shortages.resize(std::min(shortages.size(), kMaxShortages));
  return shortages;
}

Outlook Agent::DescribeOutlook(BootTime now) const {
  Outlook outlook{FindFirstDry(now), FindShortages(now), context_.clock.lead()};
  if (IsCutOff() && HasLasted(link_, now))
    outlook.cut_off = {std::chrono::floor<Duration>(now - link_.since()), link_.error()->message};
  return outlook;
}

std::vector<Problem> Agent::Problems(BootTime now) const {
  const std::string& agent = config_.identity.name;
  std::vector<Problem> problems;
  if (const std::optional<Failure> alarm = cluster_.Alarm())
    problems.push_back(Diagnose("mixed_clusters", agent, alarm->message));
  if (IsCutOff()) {
    problems.push_back(Diagnose("no_allocator", agent, link_.error()->message,
                                EffectOfNoLease(FirstDryOf(agent, FindFirstDry(now)))));
  } else if (is_slow_) {
    problems.push_back(
        Diagnose("slow_allocator", agent,
                 fmt::format("the allocator takes over {} to answer", FormatDuration(kExchangeTimeout))));
  }
  if (const std::optional<Failure>& alarm = context_.clock.alarm())
    problems.push_back(Diagnose("clock_skew", agent, alarm->message));
  if (const std::optional<Duration>& lead = context_.clock.lead())
    problems.push_back(DiagnoseIdClock(agent, *lead));
  if (const std::optional<Failure> alarm = context_.filters.Alarm())
    problems.push_back(Diagnose("no_filter", agent, alarm->message));
  for (const auto& [name, entry] : entries_) {
    if (entry.backoff.error()) problems.push_back(Diagnose("no_lease", name, entry.backoff.error()->message));
  }
  for (const std::string& name : config_.preload) {
    if (has_connected_ && !entries_.contains(name)) {
      problems.push_back(Diagnose("no_lease", name, Within("--preload", NoSuchSequence(name)).message,
                                  "they are refused, and the agent is not ready, until it exists"));
    }
  }
  return problems;
}

}  // namespace idlease
