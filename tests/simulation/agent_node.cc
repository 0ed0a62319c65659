#include "tests/simulation/agent_node.h"

#include "tests/simulation/bytes.h"
#include "tests/simulation/entropy.h"

namespace idlease::sim {
namespace {

// A clock that is further off than this never agrees with any allocator's, so no ID may follow it.
constexpr Duration kWildSkew = 5s;

}  // namespace

AgentNode::AgentNode(Timeline& timeline, std::string name, std::vector<AllocatorNode*> nodes,
                     Checker& checker, WasteCheck& waste)
    : Process(timeline, name),
      identity{name, name, "", "sim"},
      allocators(std::move(nodes)),
      usual_checker_(checker),
      waste_(waste) {}

void AgentNode::Boot() {
  memory_ = std::make_unique<Memory>(Random(0));
  if (original_ != nullptr) {
    for (const auto& step : original_->steps_) step(*memory_);
    memory_->orders.clear();
    memory_->entropy = Random(timeline().random.Seed());  // The kernel reseeds.
  } else {
    if (!identity.instance.empty()) identity.replaces = identity.instance;
    identity.instance = timeline().random.Tag().substr(0, 8);
    AgentConfig config{identity, {}};
    for (const AllocatorNode* node : allocators) config.allocators.push_back(node->name());
    Apply([config, seed = timeline().random.Seed()](Memory& memory) {
      memory.entropy = Random(~seed);
      memory.agent = std::make_unique<Agent>(
          config, seed, [&memory](std::span<char> bytes) { FillFrom(memory.entropy, bytes); });
    });
    least_skew_ = most_skew_ = std::chrono::abs(skew()) < kWildSkew ? skew() : 0ms;
  }
  RingBy(ReadClocks().boot);
  if (on_boot) on_boot();
}

void AgentNode::StartAsCloneOf(const AgentNode& original, bool generation_counter) {
  Kill();
  timeline().Trace("{} is cloned from {}", name(), original.name());
  SetDrift(original.drift());
  SetClock(original.skew());
  least_skew_ = original.least_skew_;
  most_skew_ = original.most_skew_;
  allocators = original.allocators;
  original_ = &original;
  Start();
  original_ = nullptr;
  waste_.ExcuseAll(core().identity().instance);
  if (generation_counter) core().StartAfresh("it was restored", ReadClocks().boot);
  for (const auto& [number, sent] : original.in_flight_) {
    in_flight_[++exchanges_] = sent;
    After(1ms, [this, exchange = exchanges_] {
      OnReply(exchange, Failure{ErrorCode::kUnreachable, "connection reset"});
    });
  }
}

void AgentNode::Destroy() {
  waiting_.clear();
  memory_.reset();
  steps_.clear();
  highest_.clear();
  leased_at_.clear();
  in_flight_.clear();
  checker_ = nullptr;
  changes_confirmed_ = 0;
  alarm_ = kNever;
}

bool AgentNode::HasLeasedSince(std::string_view sequence, Micros time) const {
  const auto leased = leased_at_.find(sequence);
  return alive() && leased != leased_at_.end() && leased->second > time;
}

void AgentNode::Stop() {
  Deliver(life(), [this] {
    timeline().Trace("{} is told to stop", name());
    Apply([](Memory& memory) { memory.agent->Leave(); });
    After(kAgentWait + kExitTimeout, [this] { Kill(); });
    ServeWaiting();
  });
}

void AgentNode::SetClock(Duration skew) {
  Process::SetClock(skew);
  if (std::chrono::abs(skew) >= kWildSkew) return;
  least_skew_ = std::min(least_skew_, skew);
  most_skew_ = std::max(most_skew_, skew);
}

void AgentNode::Draw(std::string_view sequence, Form form, std::int64_t count, Done done) {
  Caller caller{.order = ++orders_,
                .done = std::move(done),
                .above = highest_.try_emplace(std::string(sequence), -1).first->second};
  Apply([=, order = caller.order, name = std::string(sequence), now = ReadClocks().boot](Memory& memory) {
    memory.orders[order].Begin(name, form, count, now);
  });
  if (!Serve(caller)) waiting_.push_back(std::move(caller));
  Act();
}

bool AgentNode::Serve(Caller& caller) {
  Order& order = memory_->orders.at(caller.order);
  const std::size_t runs_before = order.runs.size();
  const bool may_skip = order.form == Form::kInteger && order.count > 1;
  const std::int64_t received = may_skip ? CountReceived(order.sequence) : 0;
  const Result<bool> filled = Apply([number = caller.order, now = ReadClocks()](Memory& memory) {
    return memory.agent->Fill(memory.orders.at(number), now);
  });
  if (may_skip)
    waste_.ExcuseIds(core().identity().instance, order.sequence, received - CountReceived(order.sequence));
  if (checker_ == nullptr && checker_for && core().cluster()) checker_ = &checker_for(*core().cluster());
  Checker& checker = checker_ != nullptr ? *checker_ : usual_checker_;
  const Micros drifted = timeline().now() / 1000 * std::abs(drift()) / 1000;
  for (std::size_t i = runs_before; i < order.runs.size(); ++i) {
    const Run& run = order.runs[i];
    timeline().Trace("{} issues {} {} to {}", name(), order.sequence, run.first, run.Last());
    const auto now = kStart + timeline().now();
    checker.Check({order.sequence, std::hash<std::string>()(name()) + life(), run, caller.above,
                   changes_confirmed_, now + least_skew_ - drifted, now + most_skew_ + drifted});
    caller.above = run.Last();
  }
  if (filled && !*filled) {
    RingBy(order.retry_at);
    return false;
  }
  if (filled) {
    std::int64_t& highest = highest_.find(order.sequence)->second;
    highest = std::max(highest, caller.above);
    if (!order.text.empty()) timeline().Trace("{} issues {} {}", name(), order.sequence, order.text);
    checker.CheckCount(order);
    checker.CheckCodes(order);
    caller.done(&order);
  } else {
    timeline().Trace("{} refuses: {}", name(), filled.error().message);
    caller.done(filled.error());
  }
  Apply([number = caller.order](Memory& memory) { memory.orders.erase(number); });
  return true;
}

std::int64_t AgentNode::CountReceived(const std::string& sequence) {
  for (const Holding& holding : core().DescribeHoldings().holdings) {
    if (holding.sequence == sequence) return holding.held + holding.served;
  }
  return 0;
}

void AgentNode::ServeWaiting() {
  for (Caller& caller : std::exchange(waiting_, {})) {
    if (!Serve(caller)) waiting_.push_back(std::move(caller));
  }
  Act();
}

void AgentNode::Act() {
  if (core().HasLeft()) return Kill();
  const Now now = ReadClocks();
  if (const auto outgoing = Apply([now](Memory& memory) { return memory.agent->Poll(now); })) Send(*outgoing);
  if (!alive()) return;
  if (core().HasLeft()) return Kill();
  while (const auto probe = Apply([now](Memory& memory) { return memory.agent->PollProbe(now); }))
    Send(*probe);
  RingBy(Apply([now](Memory& memory) { return memory.agent->WakeAt(now.boot); }));
}

void AgentNode::RingBy(BootTime time) {
  if (time >= alarm_) return;
  alarm_ = time;
  After(time - ReadClocks().boot, [this, time] {
    if (alarm_ != time) return;
    alarm_ = kNever;
    ServeWaiting();
  });
}

void AgentNode::Send(const Agent::Outgoing& outgoing) {
  if (MaybeCrash()) return;
  const std::int64_t number = ++exchanges_;
  const bool probe = outgoing.exchange.probe;
  in_flight_[number] = {probe ? std::optional(outgoing.allocator) : std::nullopt, timeline().now(),
                        outgoing.exchange.id->serial};
  waste_.Check(outgoing.exchange);
  changes_confirmed_ = outgoing.exchange.changes;
  After(probe ? kExchangeTimeout : kLateReplyLimit,
        [this, number] { OnReply(number, Failure{ErrorCode::kUnreachable, "timed out"}); });

  AllocatorNode& allocator = *allocators[outgoing.allocator];
  timeline().Trace("{} sends {} {} {}, with {} asks", name(), allocator.name(), probe ? "probe" : "exchange",
                   number, outgoing.exchange.asks.size());
  const auto respond = [this, number, life = life()](Result<ExchangeReply> reply) {
    if (loses_replies_) return;
    Carry(
        reply_delay,
        [this, number, life,
         reply = std::make_shared<const Result<ExchangeReply>>(ThroughBytes(timeline(), std::move(reply)))] {
          Deliver(life, [this, number, reply] { OnReply(number, *reply); });
        });
  };
  const auto arrive = [&allocator, respond,
                       exchange =
                           std::make_shared<const Exchange>(ThroughBytes(timeline(), outgoing.exchange))] {
    if (!allocator.alive()) return respond(Failure{ErrorCode::kUnreachable, "connection refused"});
    allocator.Call([exchange](Allocator& core) { return core.Serve(*exchange); }, respond);
  };
  Carry(request_delay, arrive, [&] { waste_.ExcuseOneLease(outgoing.exchange.agent.instance); });
}

void AgentNode::Carry(Micros delay, Action arrive, const Action& on_repeat) {
  Timeline& time = timeline();
  if (IsCutOff() || time.Happens(time.faults.message_loss)) return;
  if (time.Happens(time.faults.message_repeat)) {
    if (on_repeat) on_repeat();
    time.After(time.Between(0s, 8s), arrive);
  }
  time.After(delay + time.Between(100us, time.Happens(time.faults.message_late) ? 4s : 1ms),
             std::move(arrive));
}

void AgentNode::OnReply(std::int64_t exchange, const Result<ExchangeReply>& reply) {
  const auto found = in_flight_.extract(exchange);
  if (!found || MaybeCrash()) return;
  const Sent sent = found.mapped();
  if (timeline().tracing) TraceReply(exchange, reply);
  for (const Answer& answer : reply ? std::span(reply->answers) : std::span<const Answer>()) {
    if (answer.block) leased_at_[answer.sequence] = sent.at;
  }
  Apply([sent, reply, now = ReadClocks()](Memory& memory) {
    sent.probed ? memory.agent->OnProbeReply(*sent.probed, reply, now)
                : memory.agent->OnReply(sent.serial, reply, now);
  });
  if (const std::optional<std::string> news = core().TakeFreshStart())
    timeline().Trace("{}: {}", name(), *news);
  ServeWaiting();
}

void AgentNode::TraceReply(std::int64_t exchange, const Result<ExchangeReply>& reply) const {
  if (!reply || reply->stopped) {
    timeline().Trace("{}'s exchange {} fails: {}", name(), exchange,
                     reply ? reply->stopped->message : reply.error().message);
  } else {
    for (const Answer& answer : reply->answers) {
      if (answer.error) timeline().Trace("{} is refused: {}", name(), answer.error->message);
      if (answer.block)
        timeline().Trace("{} gets {} {} to {}", name(), answer.sequence, answer.block->first,
                         answer.block->last);
      if (const auto& lease = answer.worker) {
        timeline().Trace("{} gets worker {} from {} ms until {} ms", name(), lease->worker,
                         (lease->from - kStart).count(), (lease->until - kStart).count());
      }
    }
  }
}

}  // namespace idlease::sim
