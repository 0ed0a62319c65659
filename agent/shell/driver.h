#pragma once

#include <array>
#include <functional>
#include <vector>

#include "agent/core/agent.h"
#include "agent/shell/filter_loader.h"
#include "agent/shell/generation_counter.h"
#include "agent/shell/recall_file.h"
#include "common/io/api_client.h"
#include "common/io/program.h"

namespace idlease {

// A caller whose order has to wait.
class Waiter {
 public:
  virtual ~Waiter() = default;

  // Tries the order again, and parks again if need be.
  virtual void Resume() = 0;
};

// Carries out what the agent's core decides: sends its exchanges, and wakes the callers that wait.
class Driver {
 public:
  Driver(EventLoop& loop, Agent& agent, ApiAccess access, RecallFile& recall_file, FilterLoader& filters,
         GenerationCounter generation);

  // Call this before giving the agent orders.
  void CheckGeneration() {
    if (generation_.HasChanged()) StartAfresh();
  }
  // Call this after giving the agent orders.
  void Act(BootTime now);

  // Those that got no IDs in their last turn are resumed first, so that no batch starves them.
  void Park(std::shared_ptr<Waiter> waiter, BootTime retry_at, bool got_ids);

  // Stops issuing for good, and releases the worker IDs.
  void Leave();

 private:
  void StartAfresh();
  void Send(Now now);
  void ResumeWaiters();
  void RecallIfDue();
  void LogProblems(BootTime now);
  // `tell` gives the agent a reply.
  void OnReply(const std::function<void(Now)>& tell);

  Agent& agent_;
  std::array<ApiClient, OpenExchanges::kConnections> clients_;
  ApiClient prober_;
  GenerationCounter generation_;
  RecallFile& recall_file_;
  std::uint64_t recalls_ = 0;
  FilterLoader& filters_;
  Alarm poll_alarm_;
  Alarm waiter_alarm_;
  std::vector<std::shared_ptr<Waiter>> starved_;
  std::vector<std::shared_ptr<Waiter>> fed_;
  bool resuming_ = false;
  ProblemLog problems_;
  BootTime next_problem_check_;
};

}  // namespace idlease
