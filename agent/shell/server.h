#pragma once

#include <functional>
#include <map>
#include <memory>

#include "agent/shell/driver.h"
#include "agent/shell/takeover/messages.h"
#include "common/io/files.h"

namespace idlease {

// Takes a connection's state and descriptor. False if the connection must stay.
using PassConnection = std::function<bool(const PassedConnection&, int descriptor)>;

// The agent's listeners. Their connections share one limit and take turns.
class Server {
 public:
  // `password` may be empty.
  Server(EventLoop& loop, Agent& agent, Driver& driver, std::string password);
  ~Server();

  // `name` lets a successor find the listener again.
  Result<void> Listen(const std::string& name, Protocol protocol, const Path& path);
  Result<void> Listen(const std::string& name, Protocol protocol, const Address& address);
  void Listen(const std::string& name, Protocol protocol, Descriptor inherited);
  // Open connections are served on.
  void StopListening();

  std::map<std::string, int> Listeners() const;
  // Gives each connection to `takeover` when it is next at rest. Null stops that.
  void HandOver(PassConnection pass_connection);
  void Adopt(const PassedConnection& passed, Descriptor connection);
  bool IsEmpty() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace idlease
