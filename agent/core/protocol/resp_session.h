#pragma once

#include <memory>

#include "agent/core/protocol/resp.h"
#include "agent/core/protocol/session.h"
#include "agent/core/protocol/transaction.h"

namespace idlease {

// A conversation in the Redis protocol.
class RespSession final : public Session {
 public:
  RespSession(Agent& agent, const Caller& caller) : Session(agent, caller) {}

  bool IsAtRest() const override { return Session::IsAtRest() && replay_.empty(); }
  std::string Preamble() const override;

 private:
  struct Call;
  struct Handler;
  static const Handler* FindHandler(std::string_view name);

  bool Read(std::string_view& input, Turn& turn) override;
  const Framing* Answer(const Order& order, Buffer& out) override;
  void Refuse(const Failure& failure, Buffer& out) override;
  void BeginReply(Buffer& out) override;

  void Execute(Call& call, std::string_view frame);
  // Refuses a command before it runs, which spoils a transaction.
  void Reject(Call& call, std::string_view prefix, std::string message);
  bool IsQueueing() const { return transaction_ && replay_.empty(); }

  void Issue(Call& call, Form form, std::int64_t most);
  void IdReady(Call& call);
  void Auth(Call& call);
  bool LogIn(Call& call, std::string_view password);
  void Hello(Call& call);
  void Info(Call& call);
  void Client(Call& call);
  void Multi(Call& call);
  void Exec(Call& call);
  void Discard(Call& call);
  void Quit(Call& call);

  bool resp3_ = false;
  bool has_count_ = false;    // The order's command had one.
  bool array_begun_ = false;  // The '*' of the order's reply has been written.
  std::unique_ptr<Transaction> transaction_;
  std::string_view replay_;  // After EXEC: the transaction's commands that have yet to run.
};

}  // namespace idlease
