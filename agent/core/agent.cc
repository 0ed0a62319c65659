// The agent's exchanges with the allocators.
#include "agent/core/agent.h"

#include <algorithm>

#include "common/base/text.h"

namespace idlease {
namespace {

// For all that one more supply may ask.
bool HasRoom(const std::vector<Ask>& asks) { return asks.size() + kMaxWorkersPerAgent < kMaxAsks; }

}  // namespace

Agent::Agent(AgentConfig config, std::uint64_t seed, Entropy entropy)
    : config_(std::move(config)),
      context_{config_.identity.datacenter, {}, Random(seed), std::move(entropy)},
      built_ins_(context_.entropy, context_.budget),
      allocator_(context_.random.Index(config_.allocators.size())),
      cluster_(config_.allocators, allocator_),
      open_(config_.allocators.size()) {
  std::erase_if(config_.preload, FindBuiltIn);
  std::ranges::sort(config_.demands, {}, &Demand::sequence);
  for (const ErrorCode code : {ErrorCode::kExhausted, ErrorCode::kPaused, ErrorCode::kUnavailable})
    figures_.refusals[code] = 0;  // Alerts need the zero.
}

Agent::Entry* Agent::Find(std::string_view name) {
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : &found->second;
}

void Agent::Touch(Entry& entry) {
  if (!std::exchange(entry.touched, true)) touched_.push_back(&entry);
}

BootTime Agent::WakeAt(BootTime now) {
  return std::min(ExchangeAt(now), stage_ == Stage::kServing ? cluster_.ProbeAt() : kNever);
}

BootTime Agent::ExchangeAt(BootTime now) {
  for (Entry* entry : touched_) {
    entry->touched = false;
    const BootTime due_at = entry->backoff.error() ? entry->backoff.retry_at() : entry->supply->DueAt(now);
    if (due_at >= entry->due_at) continue;
    agenda_.erase({entry->due_at, entry->supply->name()});
    agenda_.emplace(entry->due_at = due_at, entry->supply->name());
  }
  touched_.clear();
  if (stage_ == Stage::kLeft) return kNever;
  if (open_.current()) return open_.current()->sent_at + kExchangeTimeout;
  const BootTime opening_at = std::max(opens_at_, tried_at_ + kMinBackoff);
  if (stage_ == Stage::kLeaving) return IsAllocatorOpening(now) ? opening_at : now;
  const BootTime asks_at = lookups_.HasLookups() ? now : agenda_.empty() ? kNever : agenda_.begin()->first;
  // Callers may be waiting for an allocator that is about to open.
  const BootTime retry_at =
      IsAllocatorOpening(now) ? std::min(link_.retry_at(), opening_at) : link_.retry_at();
  return std::max(retry_at, std::min(report_at_, std::max(asks_at, cluster_.LeaseAt())));
}

std::optional<Agent::Outgoing> Agent::Poll(Now now) {
  if (open_.current() && ExchangeAt(now.boot) <= now.boot) GiveUpWaiting(now.boot);
  if (ExchangeAt(now.boot) > now.boot) return std::nullopt;
  Exchange exchange = NewExchange(now);
  if (now.boot >= report_at_ || stage_ == Stage::kLeaving) {
    LookUpExpected();
    exchange.report = DescribeHoldings();
    exchange.report->outlook = DescribeOutlook(now.boot);
  }
  if (now.boot >= cluster_.LeaseAt() || stage_ == Stage::kLeaving) GatherAsks(exchange.asks, now.boot);
  exchange.leaving = stage_ == Stage::kLeaving && HasRoom(exchange.asks);
  if (exchange.asks.empty() && !exchange.report && !exchange.leaving) return std::nullopt;
  exchange.id = messages_.Next(context_.entropy);
  exchange.clone = clone_report_;
  const std::size_t connection =
      open_.Open({exchange.id->serial, allocator_, exchange.asks, now.boot, exchange.report.has_value(),
                  exchange.leaving, identity().instance, clone_report_.has_value()});
  return Outgoing{allocator_, std::move(exchange), connection};
}

void Agent::GiveUpWaiting(BootTime now) {
  const SentExchange sent = open_.MarkOverdue();
  Reconsider(sent);
  const Failure failure =
      Fail(ErrorCode::kUnreachable, "no answer from {}: timed out", config_.allocators[sent.allocator]);
  std::ignore = cluster_.Note(sent.allocator, failure, now);
  TakeFailure(failure, sent, now);
}

// The supplies that asked are off the agenda until this is called.
void Agent::Reconsider(const SentExchange& sent) {
  for (const Ask& ask : sent.asks) {
    if (Entry* entry = Find(ask.sequence)) Touch(*entry);
  }
}

std::optional<Agent::Outgoing> Agent::PollProbe(Now now) {
  const std::optional<std::size_t> allocator =
      stage_ == Stage::kServing ? cluster_.TakeDueProbe(now.boot) : std::nullopt;
  if (!allocator || !probes_.try_emplace(*allocator, identity().instance).second) return std::nullopt;
  Exchange exchange = NewExchange(now);
  exchange.id = messages_.Next(context_.entropy);
  exchange.report = DescribeHoldings();
  exchange.probe = true;
  return Outgoing{*allocator, std::move(exchange)};
}

void Agent::OnProbeReply(std::size_t allocator, const Result<ExchangeReply>& reply, Now now) {
  const bool is_own = probes_.extract(allocator).mapped() == identity().instance;
  std::ignore = cluster_.Note(allocator, reply, now.boot);
  if (reply && is_own) NoticeClone(*reply, now.boot);
}

Exchange Agent::NewExchange(Now now) {
  const IdClock& clock = context_.clock;
  return {.agent = config_.identity,
          .time = clock.IsSet() ? clock.Read(now.boot) : now.wall,
          .changes = changes_,
          .format = kNewestFormat,
          .cluster = cluster_.chosen()};
}

bool Agent::NoticeClone(const ExchangeReply& reply, BootTime now) {
  if (!reply.cloned && !(reply.last_heard && messages_.IsAnothers(*reply.last_heard))) return false;
  CloneReport report{identity().instance};
  for (const auto& [name, entry] : entries_) entry.supply->AddExposures(report.exposures, now);
  if (!clone_report_) clone_report_ = std::move(report);  // An earlier one that is still unsent says more.
  StartAfresh("another process has used this agent's identity, so it was cloned or restored from a snapshot",
              now);
  return true;
}

void Agent::StartAfresh(std::string_view cause, BootTime now) {
  for (auto& [name, entry] : entries_) {
    entry.supply->Abandon();
    entry.backoff.Clear();
    Touch(entry);
  }
  ++recalls_;
  config_.identity.instance = fmt::format("{:016x}", RandomValue<std::uint64_t>(context_.entropy));
  context_.random = Random(RandomValue<std::uint64_t>(context_.entropy));
  fresh_start_ = fmt::format("{}. It has dropped its leases, and goes on as the instance {}", cause,
                             identity().instance);
  report_at_ = now;
}

void Agent::GatherAsks(std::vector<Ask>& asks, BootTime now) {
  for (const std::string& name : lookups_.TakeLookups()) {
    if (stage_ == Stage::kServing && !entries_.contains(name)) asks.push_back({name});
  }
  while (HasRoom(asks) && !agenda_.empty() && agenda_.begin()->first <= now) {
    Entry& entry = entries_.find(agenda_.extract(agenda_.begin()).value().second)->second;
    entry.due_at = kNever;
    const std::size_t before = asks.size();
    if (now >= entry.backoff.retry_at()) entry.supply->AddAsks(asks, now);
    if (asks.size() > before) continue;
    if (now >= entry.backoff.retry_at()) entry.backoff.Clear();
    Touch(entry);
  }
}

void Agent::LookUpExpected() {
  const auto look_up = [this](const std::string& name) {
    if (!entries_.contains(name)) lookups_.LookUp(name);
  };
  std::ranges::for_each(config_.preload, look_up);
  std::ranges::for_each(config_.demands, look_up, &Demand::sequence);
}

Report Agent::DescribeHoldings() const {
  Report report;
  report.holdings.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) report.holdings.push_back(entry.supply->Describe());
  if (const std::optional<Failure> alarm = cluster_.Alarm()) report.cluster_alarm = alarm->message;
  if (const std::optional<Failure>& alarm = context_.clock.alarm()) report.clock_alarm = alarm->message;
  if (const std::optional<Failure> alarm = context_.filters.Alarm()) report.filter_alarm = alarm->message;
  return report;
}

void Agent::OnReply(std::int64_t serial, const Result<ExchangeReply>& reply, Now now) {
  const bool is_late = !open_.current() || open_.current()->serial != serial;
  const std::optional<SentExchange> closed = open_.Close(serial);
  if (!closed || (is_late && reply.Is(ErrorCode::kUnreachable)) || stage_ == Stage::kLeft) return;
  const SentExchange& sent = *closed;
  Reconsider(sent);
  // Only one of the exchanges that were open together may be answered, since they ask for the same leases.
  if (is_late || (reply && !reply->stopped)) {
    if (open_.current()) Reconsider(*open_.current());
    open_.CloseAll();
    allocator_ = sent.allocator;
    is_slow_ = is_late;
  }
  const Result<void> trusted = cluster_.Note(allocator_, reply, now.boot);
  if (reply && trusted) TakeReadings(*reply, sent, now);
  if (reply && sent.instance == identity().instance) NoticeClone(*reply, now.boot);
  if (sent.instance != identity().instance) return;  // A clone may have had the same reply.
  if (!reply) return TakeFailure(reply.error(), sent, now.boot);
  if (!trusted) return TakeFailure(trusted.error(), sent, now.boot);
  if (reply->opens_in) opens_at_ = now.boot + std::min(*reply->opens_in, kAgentWait);
  if (reply->stopped) {
    TakeAnswers(*reply, {}, now.boot);  // They answer no ask, but may recall IDs.
    return TakeFailure(*reply->stopped, sent, now.boot);
  }

  link_.Clear();
  if (sent.has_clone_report && reply->clone_noted) clone_report_.reset();
  if (now.boot >= checkpoint_at_) {
    checkpoint_at_ = now.boot + kCheckpointInterval;
    for (auto& [name, entry] : entries_) entry.supply->Checkpoint(now.boot);
  }
  has_connected_ = true;
  scope_ = reply->scope;
  if (sent.leaving) stage_ = Stage::kLeft;
  if (sent.reports) report_at_ = sent.sent_at + kReportInterval;
  const std::size_t known = entries_.size();
  TakeAnswers(*reply, sent, now.boot);
  if (reply->cluster && !entries_.empty()) cluster_.Choose(*reply->cluster, now.boot);
  if (entries_.size() > known) LookUpExpected();  // One exchange may not have had room for them all.
  if (reply->names) lookups_.Learn(*reply->names, sent.sent_at);
  if (reply->changes) {
    // An operator's command may be waiting to hear that this agent has obeyed.
    if (*reply->changes > changes_) report_at_ = now.boot;
    changes_ = *reply->changes;
  }
}

void Agent::TakeFailure(const Failure& failure, const SentExchange& sent, BootTime now) {
  NoteFailure(link_, failure, sent.sent_at, now);
  tried_at_ = now;
  allocator_ = (allocator_ + 1) % config_.allocators.size();
  report_at_ = now;  // So that the end of the outage is noticed, even with nothing to ask.
  // Every allocator has had its turn, none is about to open, and the worker IDs will expire anyway.
  if (stage_ == Stage::kLeaving && link_.retry_at() > now && !IsAllocatorOpening(now)) stage_ = Stage::kLeft;
}

void Agent::TakeReadings(const ExchangeReply& reply, const SentExchange& sent, Now now) {
  IdClock& clock = context_.clock;
  const WallTime before = clock.IsSet() ? clock.Read(now.boot) : kEndOfTime;
  clock.Observe(reply.time, sent.sent_at, now);
  // By then the allocators may have forgotten this instance, and could not tell it of a clone.
  if (clock.IsSet() && clock.Read(now.boot) - before >= kUnseenTime)
    StartAfresh("over an hour has passed unseen, so this machine may have been restored from a snapshot",
                now.boot);
  figures_.clock_offset = now.wall - reply.time;
  if (std::ranges::any_of(sent.asks, [](const Ask& ask) { return ask.ids || ask.duration; }))
    figures_.leases.Observe(now.boot - sent.sent_at);
}

Agent::Entry& Agent::Add(const std::string& name, const Terms& terms, BootTime now) {
  Entry& entry = entries_[name];
  if (!entry.supply) by_age_.push_back(&entry);
  entry.supply = Supply::For(name, terms, context_);
  const auto demand = std::ranges::lower_bound(config_.demands, name, {}, &Demand::sequence);
  if (demand != config_.demands.end() && demand->sequence == name) entry.supply->Inherit(*demand, now);
  if (stage_ != Stage::kServing) entry.supply->Close();
  return entry;
}

void Agent::TakeAnswers(const ExchangeReply& reply, const SentExchange& sent, BootTime now) {
  bool try_another = false;
  for (std::size_t i = 0; i < reply.answers.size(); ++i) {
    const Answer& answer = reply.answers[i];
    const Ask* ask =
        i < sent.asks.size() && sent.asks[i].sequence == answer.sequence ? &sent.asks[i] : nullptr;
    Entry* entry = Find(answer.sequence);
    if (answer.terms && !answer.terms->IsSound()) continue;
    if (entry == nullptr && (ask == nullptr || !answer.terms)) continue;

    const bool is_news =
        entry != nullptr && answer.terms && answer.terms->version > entry->supply->terms().version;
    if (is_news) ++recalls_;
    if (entry == nullptr || (is_news && !entry->supply->Fits(*answer.terms)))
      entry = &Add(answer.sequence, *answer.terms, now);
    const std::unique_ptr<Supply>& supply = entry->supply;
    const TermsVersion version = supply->terms().version;
    const Result<void> accepted = supply->Accept(ask, answer, now);
    // The terms explain these refusals, and callers hear of them from there.
    const bool settled = accepted.Is(ErrorCode::kExhausted) || accepted.Is(ErrorCode::kPaused) ||
                         accepted.Is(ErrorCode::kRetired);
    if (accepted ? ask != nullptr : settled && supply->DueAt(now) > now) {
      entry->backoff.Clear();
    } else if (!accepted) {
      NoteFailure(entry->backoff, context_.clock.TrueCause(accepted.error()), sent.sent_at, now);
      try_another = true;
    }
    if (supply->terms().version != version) entry->backoff.Clear();
    Touch(*entry);
  }
  if (try_another) allocator_ = (allocator_ + 1) % config_.allocators.size();
}

void Agent::NoteFailure(Backoff& backoff, const Failure& error, BootTime sent_at, BootTime now) {
  backoff.NoteFailure(error, sent_at, now, config_.allocators.size(), context_.random);
}

void Agent::Leave() {
  if (stage_ == Stage::kServing) stage_ = has_connected_ ? Stage::kLeaving : Stage::kLeft;
  ++recalls_;
  link_.Clear();
  for (auto& [name, entry] : entries_) {
    entry.supply->Close();
    entry.backoff.Clear();
    Touch(entry);
  }
}

}  // namespace idlease
