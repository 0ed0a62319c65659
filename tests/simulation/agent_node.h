#pragma once

#include <map>
#include <memory>
#include <vector>

#include "agent/core/agent.h"
#include "tests/simulation/allocator_node.h"
#include "tests/simulation/waste_check.h"

namespace idlease::sim {

// A real agent core on a simulated host, with an unreliable network to the allocators.
class AgentNode final : public Process {
 public:
  using Done = std::function<void(const Result<const Order*>&)>;

  AgentNode(Timeline& timeline, std::string name, std::vector<AllocatorNode*> nodes, Checker& checker,
            WasteCheck& waste);

  // Asks for IDs as one connection would, and shows them to the checker. `done` is not called if it dies.
  void Draw(std::string_view sequence, Form form, std::int64_t count, Done done);
  // A clean exit.
  void Stop();
  void CutFromAllocators(Micros length) { cut_until_ = timeline().now() + length; }
  bool IsCutOff() const { return timeline().now() < cut_until_; }
  // From now on its messages arrive, and no reply does.
  void LoseReplies() { loses_replies_ = true; }
  void SetClock(Duration skew) override;

  // Starts this node with all that is in the memory of `original`, which must have been `cloneable` since it
  // started. With a `generation_counter` it learns of that at once.
  void StartAsCloneOf(const AgentNode& original, bool generation_counter);

  // It needs to be alive.
  Agent& core() { return *memory_->agent; }
  std::int64_t exchanges() const { return exchanges_; }
  // Whether it has, in this life, been granted a block that it asked for after `time`.
  bool HasLeasedSince(std::string_view sequence, Micros time) const;

  AgentIdentity identity;  // For its next start, apart from the instance.
  // Where its addresses lead. Their number may change only just before a start.
  std::vector<AllocatorNode*> allocators;
  bool cloneable = false;
  Micros request_delay{};  // Added to each message, as is the next.
  Micros reply_delay{};
  Action on_boot;
  // Picks who checks the IDs of one life, by the cluster that they are of.
  std::function<Checker&(const ClusterIdentity&)> checker_for;

 private:
  struct Memory {
    Random entropy;
    std::unique_ptr<Agent> agent;
    std::map<std::int64_t, Order> orders;
  };
  struct Caller {
    std::int64_t order;
    Done done;
    std::int64_t above;  // All that it gets must be higher.
  };

  // All that changes the memory goes through here, so that a clone can be made by doing it all again.
  template <typename Step>
  auto Apply(Step step) {
    if (cloneable) steps_.emplace_back(step);
    return step(*memory_);
  }

  void Boot() override;
  void Destroy() override;
  void Act();
  void RingBy(BootTime time);
  void ServeWaiting();
  bool Serve(Caller& caller);
  void Send(const Agent::Outgoing& outgoing);
  void Carry(Micros delay, Action arrive, const Action& on_repeat = nullptr);
  std::int64_t CountReceived(const std::string& sequence);
  void OnReply(std::int64_t exchange, const Result<ExchangeReply>& reply);
  void TraceReply(std::int64_t exchange, const Result<ExchangeReply>& reply) const;

  struct Sent {
    std::optional<std::size_t> probed;
    Micros at;
    std::int64_t serial;
  };

  Checker& usual_checker_;
  WasteCheck& waste_;
  Checker* checker_ = nullptr;  // For this life.
  std::unique_ptr<Memory> memory_;
  std::vector<std::function<void(Memory&)>> steps_;
  const AgentNode* original_ = nullptr;  // While it starts as a clone.
  std::vector<Caller> waiting_;
  std::map<std::string, std::int64_t, std::less<>> highest_;  // In this life, by sequence.
  std::map<std::string, Micros, std::less<>> leased_at_;
  std::int64_t orders_ = 0;
  std::int64_t exchanges_ = 0;
  std::map<std::int64_t, Sent> in_flight_;
  std::int64_t changes_confirmed_ = 0;
  BootTime alarm_ = kNever;
  Micros cut_until_{};
  bool loses_replies_ = false;
  Duration least_skew_{};
  Duration most_skew_{};
};

}  // namespace idlease::sim
