#include "agent/shell/driver.h"

#include "common/io/host.h"

namespace idlease {
namespace {

constexpr Duration kGenerationPoll = 10ms;

}  // namespace

Driver::Driver(EventLoop& loop, Agent& agent, ApiAccess access, RecallFile& recall_file,
               FilterLoader& filters, GenerationCounter generation)
    : agent_(agent),
      clients_{ApiClient(loop, access), ApiClient(loop, access)},
      prober_(loop, std::move(access)),
      generation_(std::move(generation)),
      recall_file_(recall_file),
      filters_(filters),
      poll_alarm_(loop, [this] { Act(ReadBootClock()); }),
      waiter_alarm_(loop, [this] { ResumeWaiters(); }) {
  if (!generation_.Exists()) return;
  // Cursors issue from runs of their own, and must be stopped though no caller comes.
  loop.Every(kGenerationPoll, [this] { CheckGeneration(); });
}

void Driver::StartAfresh() {
  const BootTime now = ReadBootClock();
  agent_.StartAfresh("this virtual machine was restored from a snapshot", now);
  RecallIfDue();
  poll_alarm_.RingBy(now);
}

void Driver::Act(BootTime now) {
  if (resuming_) return;  // One ask will then cover all the callers that still wait.
  BootTime wake_at = agent_.WakeAt(now);
  if (wake_at <= now) {
    const Now clocks = ReadClocks();
    Send(clocks);
    wake_at = agent_.WakeAt(clocks.boot);
  }
  poll_alarm_.RingBy(wake_at);
}

void Driver::Send(Now now) {
  CheckGeneration();
  if (const std::optional<Agent::Outgoing> outgoing = agent_.Poll(now)) {
    clients_[outgoing->connection].Call(
        outgoing->allocator, outgoing->exchange, kLateReplyLimit,
        [this, serial = outgoing->exchange.id->serial](const Result<ExchangeReply>& reply) {
          OnReply([&](Now then) { agent_.OnReply(serial, reply, then); });
        });
  }
  while (const std::optional<Agent::Outgoing> probe = agent_.PollProbe(now)) {
    prober_.Call(probe->allocator, probe->exchange, kExchangeTimeout,
                 [this, allocator = probe->allocator](const Result<ExchangeReply>& reply) {
                   OnReply([&](Now then) { agent_.OnProbeReply(allocator, reply, then); });
                 });
  }
  LogProblems(now.boot);
}

void Driver::Park(std::shared_ptr<Waiter> waiter, BootTime retry_at, bool got_ids) {
  (got_ids ? fed_ : starved_).push_back(std::move(waiter));
  waiter_alarm_.RingBy(retry_at);
}

void Driver::Leave() {
  agent_.Leave();
  RecallIfDue();
  ResumeWaiters();
}

void Driver::RecallIfDue() {
  if (std::exchange(recalls_, agent_.recalls()) != agent_.recalls()) recall_file_.Recall();
  if (const std::optional<std::string> news = agent_.TakeFreshStart()) Log(*news);
}

void Driver::ResumeWaiters() {
  std::vector<std::shared_ptr<Waiter>> waiters = std::exchange(starved_, {});
  waiters.insert(waiters.end(), fed_.begin(), fed_.end());
  fed_.clear();
  resuming_ = true;
  for (const std::shared_ptr<Waiter>& waiter : waiters) waiter->Resume();
  resuming_ = false;
  Act(ReadBootClock());
}

void Driver::OnReply(const std::function<void(Now)>& tell) {
  CheckGeneration();
  const Now now = ReadClocks();
  tell(now);
  RecallIfDue();  // Before the report that says the agent has obeyed.
  filters_.LoadMissing();
  ResumeWaiters();
  LogProblems(now.boot);
}

void Driver::LogProblems(BootTime now) {
  if (now < next_problem_check_) return;
  next_problem_check_ = now + kRecheckInterval;
  problems_.Update(agent_.Problems(now));
}

}  // namespace idlease
