#include "allocator/core/fleet.h"

#include <algorithm>
#include <span>

#include "common/core/text.h"

namespace idlease {
namespace {

constexpr std::size_t kMaxAlarmBytes = 256;
constexpr std::size_t kMaxPublishedProblems = 32;

std::optional<std::string> Bounded(const std::optional<std::string>& alarm) {
  return alarm && alarm->size() > kMaxAlarmBytes ? "see the agent's log" : alarm;
}

Presence After(Duration silence) {
  return silence < kStaleAfter ? Presence::kLive : silence < kGoneAfter ? Presence::kStale : Presence::kGone;
}

}  // namespace

Result<void> Fleet::Hear(const Exchange& exchange) {
  const BootTime now = context_.Clocks().boot;
  const bool is_new = !agents_.contains(exchange.agent.instance);
  if (is_new && agents_.size() >= kMaxAgents && now >= next_eviction_) {
    Forget(kStaleAfter);
    next_eviction_ = now + kRecheckInterval;
  }
  if (is_new && agents_.size() >= kMaxAgents) {
    return Fail(Code::kTooLarge, "this allocator has {} live agents, which is its limit; add an allocator",
                kMaxAgents);
  }
  Heard& heard = agents_[exchange.agent.instance];
  AgentInfo& info = heard.info;
  has_news_ |=
      is_new || exchange.leaving || info.changes != exchange.changes || now - heard.at >= kStaleAfter;
  heard.at = now;
  static_cast<AgentIdentity&>(info) = exchange.agent;
  info.changes = exchange.changes;
  if (exchange.id && (!info.last_message || exchange.id->serial >= info.last_message->serial))
    info.last_message = exchange.id;
  if (exchange.leaving) info.state = Presence::kGone;
  if (const std::optional<Report>& report = exchange.report) {
    info.clock_alarm = Bounded(report->clock_alarm);
    info.filter_alarm = Bounded(report->filter_alarm);
    info.cluster_alarm = Bounded(report->cluster_alarm);
    info.held = info.served = 0;
    for (const Holding& holding : report->holdings) {
      const auto count = [](std::int64_t number) { return std::max<std::int64_t>(number, 0); };
      info.held = SaturatingSum(info.held, count(holding.held));
      info.served = SaturatingSum(info.served, count(holding.served));
    }
  }
  return {};
}

std::size_t Fleet::CountLive() const {
  const BootTime now = context_.Clocks().boot;
  return static_cast<std::size_t>(
      std::ranges::count_if(agents_, [&](const auto& agent) { return agent.second.IsLive(now); }));
}

Task<> Fleet::Publish(std::vector<Problem> problems) {
  problems.resize(std::min(problems.size(), kMaxPublishedProblems));
  const bool changed =
      has_news_ || published_.allocator.changes != ConfirmedChanges() || published_.problems != problems;
  if (!changed && context_.Clocks().boot < next_publish_) co_return;
  if (!recalled_) co_await Recall();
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
    if (part > 0) shared.allocator.changes = 0;
    const RecordPtr record = context_.records.Stamp(std::move(shared));
    co_await Overwrite(context_.store, KeyOf<FleetNote>(fmt::format("{}.{}", context_.Id(), part)), record);
  }
  published_ = std::move(note);
  next_publish_ = context_.Clocks().boot + kPublishInterval;
}

Task<Fleet::Survey> Fleet::TakeSurvey() {
  const Result<std::vector<RecordPtr>> notes = co_await Attempt(ReadNotes());
  const WallTime now = context_.Clocks().wall;
  Survey survey;
  std::map<std::string, AllocatorInfo> allocators;
  std::map<std::string, AgentInfo> agents;
  const auto add = [&](const FleetNote& note) {
    // An agent is judged as of the note, for as long as the note's author is publishing.
    const Presence author = After(now - note.allocator.last_seen - kPublishInterval);
    AllocatorInfo& allocator = allocators.try_emplace(note.allocator.id, note.allocator).first->second;
    if (note.allocator.changes >= allocator.changes && note.allocator.last_seen >= allocator.last_seen) {
      allocator = note.allocator;
      allocator.state = author;
    }
    for (AgentInfo agent : note.agents) {
      if (author != Presence::kLive) agent.state = std::max(agent.state, After(now - agent.last_seen));
      AgentInfo& known = agents.try_emplace(agent.instance, agent).first->second;
      if (agent.last_seen >= known.last_seen) known = std::move(agent);
    }
    if (author != Presence::kLive || note.allocator.id == context_.Id()) return;
    survey.problems.insert(survey.problems.end(), note.problems.begin(), note.problems.end());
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
  for (auto& [id, allocator] : allocators) survey.list.allocators.push_back(std::move(allocator));
  for (auto& [instance, agent] : agents) survey.list.agents.push_back(std::move(agent));
  std::ranges::sort(survey.list.allocators, {}, &AllocatorInfo::address);
  std::ranges::sort(survey.list.agents, {},
                    [](const AgentInfo& agent) { return std::tie(agent.state, agent.name); });
  co_return survey;
}

// Also removes the notes that nobody has rewritten for long.
Task<std::vector<RecordPtr>> Fleet::ReadNotes() {
  std::vector<std::string> names = co_await context_.store.List(FleetNote::kDirectory);
  std::ranges::sort(names);
  std::vector<RecordPtr> notes;
  for (const std::string& name : names) {
    const Result<RecordPtr> note = co_await Attempt(ReadRecord(context_.store, KeyOf<FleetNote>(name)));
    if (note.Is(Code::kUnavailable)) co_yield note.error();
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
Task<> Fleet::Recall() {
  const std::vector<RecordPtr> notes = co_await ReadNotes();
  const Now now = context_.Clocks();
  for (const RecordPtr& record : notes) {
    const FleetNote& note = record->As<FleetNote>();
    if (note.allocator.id != context_.Id()) continue;
    for (const AgentInfo& agent : note.agents) {
      Heard heard{agent, now.boot - std::clamp<Duration>(now.wall - agent.last_seen, 0ms, kForgetAfter)};
      if (agent.state == Presence::kStale) heard.info.state = Presence::kLive;  // OwnView works that out.
      agents_.try_emplace(agent.instance, std::move(heard));
      if (agent.last_message) clones_.NoteMessage(agent.instance, *agent.last_message);
    }
  }
  recalled_ = true;
}

// An allocator that has just started does not know its agents yet, and so cannot speak for them.
std::int64_t Fleet::ConfirmedChanges() const {
  return context_.Clocks().boot < context_.listening_until ? 0 : catalog_.changes();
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
