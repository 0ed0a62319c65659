#include "allocator/core/monitoring/fleet.h"

#include <algorithm>
#include <span>

#include "common/base/text.h"

namespace idlease {
namespace {

// An agent's words go into notes, and onto an operator's terminal.
std::string Bounded(std::string text, std::size_t most_bytes) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  return text.size() > most_bytes ? "see the agent's log" : text;
}

std::optional<std::string> Bounded(const std::optional<std::string>& alarm) {
  return alarm ? std::optional(Bounded(*alarm, kMaxAlarmBytes)) : std::nullopt;
}

Outlook Bounded(Outlook outlook, const TokenInfo& token) {
  const auto is_foreign = [&](const auto& part) {
    return !CheckSequenceName(part.sequence) || !token.Covers(part.sequence);
  };
  if (outlook.first_dry && is_foreign(*outlook.first_dry)) outlook.first_dry.reset();
  outlook.shortages.resize(std::min(outlook.shortages.size(), kMaxShortages));
  outlook.shortages.shrink_to_fit();
  std::erase_if(outlook.shortages, is_foreign);
  for (Shortage& shortage : outlook.shortages) shortage.cause = Bounded(shortage.cause, kMaxCauseBytes);
  if (outlook.cut_off) outlook.cut_off->cause = Bounded(outlook.cut_off->cause, kMaxCauseBytes);
  return outlook;
}

// Which troubles an agent has, without their changing figures.
auto TroublesOf(const AgentInfo& agent) {
  std::vector<std::tuple<std::string, bool, bool>> shortages;
  const std::optional<Outlook>& outlook = agent.outlook;
  for (const Shortage& shortage : outlook ? std::span(outlook->shortages) : std::span<const Shortage>())
    shortages.emplace_back(shortage.sequence, shortage.refused, shortage.over);
  return std::tuple(agent.clock_alarm.has_value(), agent.filter_alarm.has_value(),
                    agent.cluster_alarm.has_value(), outlook && outlook->clock_lead,
                    outlook && outlook->cut_off, std::move(shortages));
}

// Otherwise an agent that is gone has only been silent for long.
bool HasLeft(const AgentInfo& agent, const FleetNote& note) {
  return agent.state == Presence::kGone && note.allocator.last_seen - agent.last_seen < kGoneAfter;
}

Presence After(Duration silence) {
  return silence < kStaleAfter ? Presence::kLive : silence < kGoneAfter ? Presence::kStale : Presence::kGone;
}

}  // namespace

void Fleet::Hear(const Exchange& exchange, const TokenInfo& token) {
  const BootTime now = context_.Clocks().boot;
  const bool is_new = !agents_.contains(exchange.agent.instance);
  if (is_new && agents_.size() >= kMaxAgents && now >= next_eviction_) {
    Forget(kStaleAfter);
    next_eviction_ = now + kRecheckInterval;
  }
  if (is_new && agents_.size() >= kMaxAgents) {
    if (!IsOverfull() || exchange.changes <= unlisted_->changes) unlisted_ = {exchange.changes, now};
    return;
  }
  Heard& heard = agents_[exchange.agent.instance];
  AgentInfo& info = heard.info;
  has_news_ |=
      is_new || exchange.leaving || info.changes != exchange.changes || now - heard.at >= kStaleAfter;
  // A message that was overtaken or repeated says nothing of how the agent is now.
  const bool is_latest =
      !exchange.id || !info.last_message || exchange.id->serial > info.last_message->serial;
  if (is_latest) heard.at = now;
  if (is_latest && exchange.report) NoteTroubles(heard, *exchange.report, token);
  if (is_latest && exchange.report && exchange.id) info.report_serial = exchange.id->serial;
  if (context_.gate.IsOpen()) heard.served_at = now;
  static_cast<AgentIdentity&>(info) = exchange.agent;
  info.changes = exchange.changes;
  if (exchange.id && (!info.last_message || exchange.id->serial >= info.last_message->serial))
    info.last_message = exchange.id;
  if (exchange.leaving) info.state = Presence::kGone;
  if (const std::optional<Report>& report = exchange.report) {
    info.held = info.served = 0;
    for (const Holding& holding : report->holdings) {
      const auto count = [](std::int64_t number) { return std::max<std::int64_t>(number, 0); };
      info.held = SaturatingSum(info.held, count(holding.held));
      info.served = SaturatingSum(info.served, count(holding.served));
    }
  }
}

void Fleet::NoteTroubles(Heard& heard, const Report& report, const TokenInfo& token) {
  AgentInfo& info = heard.info;
  const auto before = TroublesOf(info);
  info.clock_alarm = Bounded(report.clock_alarm);
  info.filter_alarm = Bounded(report.filter_alarm);
  info.cluster_alarm = Bounded(report.cluster_alarm);
  info.outlook = report.outlook ? std::optional(Bounded(*report.outlook, token)) : std::nullopt;
  // The first report after any outage tells of it. That is news only if this allocator's answers did not end
  // it.
  if (info.outlook && info.outlook->cut_off &&
      !(context_.gate.IsOpen() && heard.served_at &&
        context_.Clocks().boot - *heard.served_at < info.outlook->cut_off->length))
    info.outlook->cut_off.reset();
  has_news_ |= TroublesOf(info) != before;
}

bool Fleet::IsOverfull() const { return unlisted_ && context_.Clocks().boot - unlisted_->at < kStaleAfter; }

std::size_t Fleet::CountLive() const {
  const BootTime now = context_.Clocks().boot;
  return static_cast<std::size_t>(
      std::ranges::count_if(agents_, [&](const auto& agent) { return agent.second.IsLive(now); }));
}

Task<> Fleet::Publish(std::vector<Problem> problems) {
  problems.resize(std::min(problems.size(), kMaxPublishedProblems));
  const std::size_t live = CountLive();
  has_news_ |= std::exchange(published_live_, live) != live;  // One may have fallen silent.
  const bool changed =
      has_news_ || published_.allocator.changes != ConfirmedChanges() || published_.problems != problems;
  if (!changed && context_.Clocks().boot < next_publish_) co_return;
  if (!loaded_own_notes_) co_await LoadOwnNotes();
  Forget(kForgetAfter);
  has_news_ = false;
  next_publish_ = {};

  FleetNote note = OwnView();
  note.problems = std::move(problems);
  const std::vector<AgentInfo> agents = std::exchange(note.agents, {});
  // Part 0 goes last, so whoever sees its `changes` also finds the agents that were known by then.
  for (std::size_t part = agents.size() / kAgentsPerNote + 1; part-- > 0;) {
    const auto share = std::span(agents).subspan(part * kAgentsPerNote);
    FleetNote shared = note;
    shared.agents.assign(share.begin(),
                         share.begin() + std::min<std::ptrdiff_t>(std::ssize(share), kAgentsPerNote));
    if (part > 0) {
      shared.allocator.changes = 0;
      shared.problems.clear();
    }
    const RecordPtr record = context_.checked_store.NewRecord(std::move(shared));
    co_await Overwrite(context_.store, KeyOf<FleetNote>(fmt::format("{}.{}", context_.Id(), part)), record);
  }
  published_ = std::move(note);
  next_publish_ = context_.Clocks().boot + kPublishInterval;
}

Task<Fleet::View> Fleet::ReadView() {
  const Result<std::vector<RecordPtr>> notes = co_await Attempt(ReadNotes());
  const WallTime now = context_.Clocks().wall;
  View view;
  std::map<std::string, AllocatorInfo> allocators;
  std::map<std::string, AgentInfo> agents;
  // An agent that is being refused turns from one allocator to the next, and only some of its messages have a
  // report. Allocators' clocks differ, so the time decides only among accounts that are otherwise as good.
  std::map<std::string, std::tuple<bool, bool, std::optional<std::int64_t>, WallTime>> ranks;
  const auto add = [&](const FleetNote& note) {
    // An agent is judged as of the note, for as long as the note's author is publishing.
    // One from the future was written by a wrong clock, and must not stay fresh until then.
    const Presence author = After(std::chrono::abs(now - note.allocator.last_seen) - kPublishInterval);
    AllocatorInfo& allocator = allocators.try_emplace(note.allocator.id, note.allocator).first->second;
    if (note.allocator.changes >= allocator.changes && note.allocator.last_seen >= allocator.last_seen) {
      allocator = note.allocator;
      allocator.state = author;
    }
    for (AgentInfo agent : note.agents) {
      const bool has_left = HasLeft(agent, note);
      if (author != Presence::kLive)
        agent.state = std::max(agent.state, After(std::chrono::abs(now - agent.last_seen)));
      const std::tuple rank(has_left, agent.state == Presence::kLive, agent.report_serial, agent.last_seen);
      auto& best = ranks.try_emplace(agent.instance, rank).first->second;
      if (rank < best) continue;
      best = rank;
      AgentInfo& known = agents[agent.instance];
      known = std::move(agent);
    }
    if (author != Presence::kLive || note.allocator.id == context_.Id()) return;
    view.problems.insert(view.problems.end(), note.problems.begin(), note.problems.end());
  };
  if (notes) {
    for (const RecordPtr& note : *notes) add(note->As<FleetNote>());
  }
  allocators.erase(context_.Id());
  add(OwnView());

  // One that was killed could not say so, but the agent that has its sockets now can.
  for (const auto& [instance, agent] : agents) {
    const auto replaced = agent.replaces ? agents.find(*agent.replaces) : agents.end();
    if (replaced != agents.end() && replaced->second.state == Presence::kStale)
      replaced->second.state = Presence::kGone;
  }
  for (auto& [id, allocator] : allocators) view.list.allocators.push_back(std::move(allocator));
  for (auto& [instance, agent] : agents) view.list.agents.push_back(std::move(agent));
  std::ranges::sort(view.list.allocators, {}, &AllocatorInfo::address);
  std::ranges::sort(view.list.agents, {},
                    [](const AgentInfo& agent) { return std::tie(agent.state, agent.name); });
  co_return view;
}

// Also removes the notes that nobody has rewritten for long.
Task<std::vector<RecordPtr>> Fleet::ReadNotes() {
  std::vector<std::string> names = co_await context_.store.List(FleetNote::kDirectory);
  std::ranges::sort(names);
  std::vector<RecordPtr> notes;
  for (const std::string& name : names) {
    const Result<RecordPtr> note = co_await Attempt(ReadRecord(context_.store, KeyOf<FleetNote>(name)));
    if (note.Is(ErrorCode::kUnavailable)) co_yield note.error();
    if (!note || !*note) continue;
    if (context_.Clocks().wall - (*note)->As<FleetNote>().allocator.last_seen < kForgetAfter) {
      notes.push_back(*note);
    } else if (context_.gate.IsOpen()) {
      co_await context_.store.Remove(KeyOf<FleetNote>(name));
    }
  }
  co_return notes;
}

// Takes back what this allocator published before it restarted.
Task<> Fleet::LoadOwnNotes() {
  const std::vector<RecordPtr> notes = co_await ReadNotes();
  const Now now = context_.Clocks();
  for (const RecordPtr& record : notes) {
    const FleetNote& note = record->As<FleetNote>();
    if (note.allocator.id != context_.Id()) continue;
    for (const AgentInfo& agent : note.agents) {
      Heard heard{agent, now.boot - std::clamp<Duration>(now.wall - agent.last_seen, 0ms, kForgetAfter)};
      if (!HasLeft(agent, note)) heard.info.state = Presence::kLive;  // OwnView works out the rest.
      agents_.try_emplace(agent.instance, std::move(heard));
      if (agent.last_message) clones_.NoteMessage(agent.instance, *agent.last_message);
    }
  }
  loaded_own_notes_ = true;
}

// An allocator that has just started does not know its agents yet, and so cannot speak for them.
std::int64_t Fleet::ConfirmedChanges() const {
  if (context_.Clocks().boot < context_.listening_until) return 0;
  // Nobody else can tell that an agent which is not listed has yet to obey.
  return IsOverfull() ? std::clamp<std::int64_t>(unlisted_->changes, 0, context_.change_feed.changes())
                      : context_.change_feed.changes();
}

FleetNote Fleet::OwnView() const {
  const Now now = context_.Clocks();
  FleetNote note{{context_.Id(), context_.config.address, context_.config.version, Presence::kLive, now.wall,
                  ConfirmedChanges()}};
  for (const auto& [instance, heard] : agents_) {
    const auto silence = std::chrono::floor<Duration>(now.boot - heard.at);
    AgentInfo& agent = note.agents.emplace_back(heard.info);
    agent.state = std::max(agent.state, After(silence));
    agent.last_seen = std::max(now.wall - silence, WallTime());
  }
  return note;
}

void Fleet::Forget(Duration silent_for) {
  const BootTime now = context_.Clocks().boot;
  std::erase_if(agents_, [&](const auto& agent) { return now - agent.second.at >= silent_for; });
}

}  // namespace idlease
