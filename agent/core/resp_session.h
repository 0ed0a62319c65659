#pragma once

#include <string_view>

#include "agent/core/agent.h"
#include "common/core/resp.h"

namespace idlease {

// One connection's conversation in the Redis protocol: bytes in, bytes out.
class RespSession {
 public:
  enum class State {
    kNeedsInput,
    kYields,  // It has written kTurnBytes. Send them, let others run, and call again.
    kWaits,   // Call again after the agent's next reply, and at retry_at() at the latest.
    kCloses,
  };

  // `version` must outlive the session.
  RespSession(Agent& agent, std::int64_t id, std::string_view version)
      : agent_(agent), id_(id), version_(version) {}

  // Runs commands from the start of `input`, and removes them from it. The last of its bytes came at
  // `received_at`.
  State Run(std::string_view& input, resp::Writer& out, BootTime received_at, BootTime now);

  BootTime retry_at() const { return order_.retry_at; }
  // Changes whenever the session gets IDs.
  std::pair<std::uint64_t, std::int64_t> progress() const { return {orders_, order_.taken}; }

 private:
  enum class Phase { kIdle, kFilling, kWriting, kClosing };

  struct Turn;
  struct Handler;
  static const Handler* FindHandler(std::string_view name);

  void Execute(Turn& turn);
  void Begin(Turn& turn, Form form, std::int64_t most);
  void Repeat();
  // False if the order has to wait.
  bool Fill(Turn& turn);
  void WriteList(resp::Writer& out);

  void Lpop(Turn& turn);
  void Incr(Turn& turn);
  void IdRange(Turn& turn);
  void IdReady(Turn& turn);
  void Hello(Turn& turn);
  void Info(Turn& turn);
  void Client(Turn& turn);
  void Quit(Turn& turn);

  Agent& agent_;
  std::int64_t id_;
  std::string_view version_;
  bool resp3_ = false;
  Phase phase_ = Phase::kIdle;
  Order order_;
  bool wants_array_ = false;
  std::size_t runs_written_ = 0;
  std::uint64_t orders_ = 0;
};

}  // namespace idlease
