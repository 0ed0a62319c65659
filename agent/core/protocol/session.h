#pragma once

#include <string_view>

#include "agent/core/agent.h"
#include "agent/core/protocol/id_writer.h"

namespace idlease {

// Who is at the other end of a connection, as far as the listener can tell.
struct Caller {
  std::int64_t number = 0;
  std::optional<UserId> user;  // Empty over TCP.
  std::string_view password;   // The agent's, or empty. Over TCP the caller must show it.
  bool only_watches = false;   // It came to the metrics listener, and gets no IDs.
};

// One connection's conversation: bytes in, bytes out. A protocol turns requests into orders and frames the
// replies; the filling and the writing of IDs are the same for all.
class Session {
 public:
  enum class State {
    kNeedsInput,
    kYields,  // It has written kTurnBytes. Send them, let others run, and call again.
    kWaits,   // Call again after the agent's next reply, and at retry_at() at the latest.
    kCloses,
  };

  virtual ~Session() = default;

  // Serves requests from the start of `input`, and removes them from it. The last of its bytes came at
  // `received_at`.
  State Run(std::string_view& input, Buffer& out, BootTime received_at, Now now);

  // While a list of IDs is being made, writes the first bytes of its reply early, and only once. Sending them
  // shows whether the caller is still there.
  void WriteAhead(Buffer& out);

  const Caller& caller() const { return caller_; }
  BootTime retry_at() const { return order_.retry_at; }
  // Changes whenever the session gets IDs.
  std::pair<std::uint64_t, std::int64_t> progress() const { return {orders_, order_.taken}; }
  // False while the caller has yet to show a password that it needs.
  bool IsTrusted() const { return trusted_; }

  // Between two requests, so that another agent's session could go on in its place.
  virtual bool IsAtRest() const { return phase_ == Phase::kIdle && !closing_; }
  // Requests that bring a new session to this one's state. Restore runs them, and discards the replies.
  virtual std::string Preamble() const { return ""; }
  void Restore(bool trusted, std::string_view preamble, Now now);

 protected:
  struct Turn {
    Buffer& out;
    BootTime received_at;
    Now now;
  };

  Session(Agent& agent, const Caller& caller);

  // Takes one request off `input`, and answers it or begins an order. False if there is no whole one. Bytes
  // that began an order must mean the same if they come again next.
  virtual bool Read(std::string_view& input, Turn& turn) = 0;
  // Writes the reply to the order, up to where its list of IDs goes. Returns their framing, or null for no
  // list.
  virtual const Framing* Answer(const Order& order, Buffer& out) = 0;
  virtual void Refuse(const Failure& failure, Buffer& out) = 0;
  // Writes bytes from which either Answer or Refuse can go on, unless it has done so for this order.
  virtual void BeginReply(Buffer& out) = 0;

  void Begin(std::string_view name, Form form, std::int64_t count, const Turn& turn);
  static Result<std::int64_t> ParseCount(std::string_view text, std::int64_t most);
  // After the present request.
  void Close() { closing_ = true; }

  bool NeedsPassword() const { return !caller_.user && !caller_.password.empty(); }
  // Trusts the caller if `password` is right.
  bool TryPassword(std::string_view password);

  Agent& agent() const { return agent_; }

 private:
  enum class Phase { kIdle, kFilling, kWriting };

  void StartFilling();
  // False if the order has to wait.
  bool Fill(const Turn& turn);
  void Finish();

  Agent& agent_;
  Caller caller_;
  bool trusted_;
  bool closing_ = false;
  Phase phase_ = Phase::kIdle;
  Order order_;
  IdWriter writer_;
  std::uint64_t orders_ = 0;
};

}  // namespace idlease
