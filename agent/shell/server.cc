#include "agent/shell/server.h"

#include "agent/core/protocol/resp_session.h"
#include "agent/shell/connection.h"
#include "agent/shell/http_session.h"
#include "common/io/unix_socket.h"

namespace idlease {
namespace {

std::string RespRefusal(const Failure& failure) {
  Buffer out;
  resp::Writer(out).Error(Describe(failure.code).resp_prefix, failure.message);
  return std::string(out.text());
}

}  // namespace

struct Server::State {
  Listener::Service ServiceFor(Protocol protocol) {
    return {[this, protocol](Socket socket, Listener::Seat seat) {
              Serve({protocol}, std::move(socket), std::move(seat));
            },
            protocol == Protocol::kResp ? RespRefusal : HttpRefusal};
  }

  void Serve(const PassedConnection& passed, Socket socket, Listener::Seat seat) {
    const Caller caller{++connections, PeerUser(socket.native_handle()), password,
                        passed.protocol == Protocol::kMonitoring};
    std::unique_ptr<Session> session = passed.protocol == Protocol::kResp
                                           ? std::make_unique<RespSession>(agent, caller)
                                           : MakeHttpSession(agent, caller);
    std::make_shared<Connection>(std::move(socket), std::move(seat), std::move(session), shared)
        ->Start(passed);
  }

  Agent& agent;
  std::string password;
  std::shared_ptr<Connection::Shared> shared;
  Listener listener;
  std::map<std::string, int> listeners;
  std::int64_t connections = 0;
};

Server::Server(EventLoop& loop, Agent& agent, Driver& driver, std::string password)
    : state_(new State{agent, std::move(password),
                       std::make_shared<Connection::Shared>(Connection::Shared{loop, driver}),
                       Listener(loop)}) {}

Server::~Server() = default;

Result<void> Server::Listen(const std::string& name, Protocol protocol, const Path& path) {
  const int descriptor = TRY(state_->listener.Listen(path, state_->ServiceFor(protocol)));
  state_->listeners[name] = descriptor;
  return {};
}

Result<void> Server::Listen(const std::string& name, Protocol protocol, const Address& address) {
  const int descriptor = TRY(state_->listener.Listen(address, state_->ServiceFor(protocol)));
  state_->listeners[name] = descriptor;
  return {};
}

void Server::Listen(const std::string& name, Protocol protocol, Descriptor inherited) {
  state_->listeners[name] = inherited.number();
  state_->listener.Adopt(std::move(inherited), state_->ServiceFor(protocol));
}

void Server::StopListening() {
  state_->listener.Close();
  state_->listeners.clear();
}

std::map<std::string, int> Server::Listeners() const { return state_->listeners; }

void Server::HandOver(PassConnection pass_connection) {
  Connection::Shared& shared = *state_->shared;
  shared.pass_connection =
      pass_connection ? std::make_shared<PassConnection>(std::move(pass_connection)) : nullptr;
  if (!shared.pass_connection) return;
  for (Connection* connection : shared.connections) connection->Interrupt();
}

void Server::Adopt(const PassedConnection& passed, Descriptor connection) {
  state_->Serve(passed, AdoptSocket(state_->shared->loop, std::move(connection)),
                state_->listener.TakeSeat());
}

bool Server::IsEmpty() const { return state_->shared->connections.empty(); }

}  // namespace idlease
