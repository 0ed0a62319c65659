#pragma once

#include <memory>
#include <unordered_set>
#include <vector>

#include "agent/core/protocol/session.h"
#include "agent/shell/backlog.h"
#include "agent/shell/server.h"
#include "common/io/listener.h"

namespace idlease {

// Carries one session's bytes, a turn at a time. It lives for as long as a read, a write or the driver holds
// it, and closes when none does.
class Connection final : public Waiter, public std::enable_shared_from_this<Connection> {
 public:
  struct Shared {
    EventLoop& loop;
    Driver& driver;
    Buffer out;  // One buffer serves all, since a turn's replies leave it before the next turn.
    std::size_t backlog_bytes = 0;
    std::unordered_set<Connection*> connections;
    BootTime last_turn_at;
    Connection* last_reader = nullptr;                      // The end of the queue to read, if there is one.
    std::shared_ptr<const PassConnection> pass_connection;  // During a takeover.
  };

  Connection(Socket socket, Listener::Seat seat, std::unique_ptr<Session> session,
             std::shared_ptr<Shared> shared);

  ~Connection() override;

  // From where another agent left off, or from the start if the parcel is empty.
  void Start(const PassedConnection& passed);
  void Resume() override;
  // Ends its waits, so that it notices the takeover.
  void Interrupt();

 private:
  // False if the connection has closed, or gone to a successor.
  bool PrepareToRead();
  void QueueToRead();
  void ReadAtOnce();
  void Read();
  void OnInput(std::size_t size);
  void TakeTurn(Now now);
  void CloseIfAbandoned();
  // False if the connection is still here.
  bool HandOver();

  void Send(std::string_view bytes);
  std::size_t WriteSome(std::string_view bytes);
  void AwaitRoom();
  void Flush();
  void Stall();
  void Watch();

  std::shared_ptr<Shared> shared_;
  Socket socket_;
  Protocol protocol_ = Protocol::kResp;
  Listener::Seat seat_;
  std::unique_ptr<Session> session_;
  std::vector<char> input_ = std::vector<char>(kKiB);
  std::shared_ptr<Connection> next_reader_;
  std::string_view unread_;
  bool filled_input_ = false;
  BootTime received_at_;
  BootTime checked_at_;  // For a hang-up.
  Backlog backlog_;
  BootTime flushed_at_;
  bool stalled_ = false;
  bool watched_ = false;
};

}  // namespace idlease
