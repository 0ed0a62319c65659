// How the agent fills its callers' orders, and whether it can.
#include <algorithm>

#include "agent/core/agent.h"
#include "common/base/names.h"
#include "common/base/text.h"

namespace idlease {

Result<bool> Agent::Fill(Order& order, Now now) {
  const BootTime short_since = order.short_since;
  Result<bool> filled = Attempt(order, now);
  if (!filled) ++figures_.refusals[filled.error().code];
  if (!filled && stage_ == Stage::kServing) refusals_.Note(order.sequence, filled.error(), now.boot);
  if (short_since != kNever && (!filled || order.short_since == kNever))
    figures_.waits.Observe(now.boot - short_since);
  return filled;
}

Result<bool> Agent::Attempt(Order& order, Now now) {
  if (stage_ != Stage::kServing) return Fail(ErrorCode::kUnavailable, "the agent is stopping");
  if (!order.admitted) TRY(CheckAllowed(config_.allow, order.sequence, order.user));
  order.admitted = true;
  if (order.entry == nullptr) order.entry = Find(order.sequence);
  Entry* const entry = order.entry;
  if (entry == nullptr) return FillUnknown(order, now);
  Touch(*entry);
  const Result<Filling> filling = entry->supply->Fill(order, now.boot);
  if (!filling) return filling.error();
  if (*filling == Filling::kEmpty) return Wait(order, entry->backoff, now.boot);
  order.short_since = kNever;
  return *filling == Filling::kDone;
}

Result<bool> Agent::FillUnknown(Order& order, Now now) {
  const std::string& name = order.sequence;
  if (const BuiltInKind* kind = FindBuiltIn(name))
    return TRY(built_ins_.Fill(*kind, order, now)) == Filling::kDone;
  if (scope_ && !MatchesAny(*scope_, name)) return Within("this agent", OutOfScope(name, *scope_));
  if (lookups_.RulesOut(name, order.received_at)) return NoSuchSequence(name);
  lookups_.LookUp(name);
  return Wait(order, link_, now.boot);
}

// A caller waits out a short failure. Once that has lasted as long as a caller would wait, none does.
Result<bool> Agent::Wait(Order& order, const Backoff& backoff, BootTime now) const {
  order.short_since = std::min(order.short_since, now);
  order.retry_at = std::min({order.short_since, backoff.since(), link_.since()}) + kCallerDeadline;
  // But an allocator's restart must not show as an error.
  order.retry_at =
      std::max(order.retry_at, std::min(opens_at_, order.short_since + kAgentWait) + kOpeningGrace);
  if (now < order.retry_at) return false;
  return Explain(order.sequence, backoff);
}

Failure Agent::Explain(std::string_view name, const Backoff& backoff) const {
  const std::optional<Failure>& error = link_.error() ? link_.error() : backoff.error();
  std::string cause = error ? error->message : "the allocator has not answered yet";
  const IdClock& clock = context_.clock;
  if (!clock.IsSet() && clock.alarm() && (!error || error->code != ErrorCode::kClockSkew))
    cause += "; also, " + clock.alarm()->message;
  return Fail(ErrorCode::kUnavailable, "this agent has no lease for {}: {}", name, cause);
}

Result<void> Agent::CheckConnected() const {
  if (has_connected_) return {};
  return Fail(ErrorCode::kUnavailable, "this agent has not been served by an allocator yet{}",
              link_.error() ? ": " + link_.error()->message : "");
}

Result<void> Agent::CheckReady(BootTime now) const {
  TRY(CheckConnected());
  for (const std::string& name : config_.preload) TRY(CheckCanServe(name, now));
  return {};
}

Result<void> Agent::CheckCanServe(const std::string& name, BootTime now) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return link_.error() ? Explain(name, link_) : NoSuchSequence(name);
  const Supply& supply = *found->second.supply;
  TRY(CheckActive(name, supply.terms()));
  TRY(supply.CheckUsable());
  if (!supply.CanServe(now)) return Explain(name, found->second.backoff);
  return {};
}

std::vector<Demand> Agent::Demands(BootTime now) const {
  std::vector<Demand> demands;
  for (const auto& [name, entry] : entries_) {
    if (CheckCanServe(name, now)) demands.push_back(entry.supply->DescribeDemand(now));
  }
  return demands;
}

Result<void> Agent::CheckCanTakeOver(BootTime now) const {
  TRY(CheckConnected());
  for (const Demand& demand : config_.demands) {
    const Result<void> able = CheckCanServe(demand.sequence, now);
    if (!able.Is(ErrorCode::kPaused) && !able.Is(ErrorCode::kRetired)) TRY(able);
  }
  return {};
}

std::vector<SequenceFigures> Agent::MeasureSequences(BootTime now) const {
  std::vector<SequenceFigures> all;
  all.reserve(built_ins_.streams().size() + by_age_.size());
  for (const auto& [kind, stream] : built_ins_.streams()) all.push_back({kind->name, stream.issued});
  for (const Entry* entry : by_age_) {
    const Supply& supply = *entry->supply;
    all.push_back({supply.name(), supply.issued(), {}, supply.terms().settings.reserve});
    if (supply.terms().state == SequenceState::kActive) all.back().reserve = supply.Reserve(now);
  }
  return all;
}

}  // namespace idlease
