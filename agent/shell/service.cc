#include "agent/shell/service.h"

#include "agent/shell/takeover/predecessor.h"
#include "agent/shell/takeover/successor.h"
#include "client/protocol.h"
#include "common/io/host.h"
#include "common/io/service_manager.h"

namespace idlease {
namespace {

constexpr Duration kClaimRetry = 50ms;

// In the order that they are bound, so that whoever finds agent.sock finds both.
const std::vector<std::pair<std::string, Protocol>> kSockets{
    {"http.sock", Protocol::kHttp}, {std::string(client::kAgentSocket), Protocol::kResp}};

class Service {
 public:
  explicit Service(const AgentOptions& options) : options_(options) {
    loop_.OnTermination([this] { stopping_ = true; });
  }

  Result<void> Run(const std::function<void()>& on_serving) {
    GenerationCounter generation = TRY(GenerationCounter::Open(options_.generation_device));
    TRY(FindPlace());
    if (stopping_) return {};
    AgentConfig config = options_.config;
    if (successor_) config.demands = successor_->demands();
    if (directory_) config.identity.replaces = directory_->LastInstance();
    Agent& agent = agent_.emplace(std::move(config), RandomSeed(), FillRandomly);
    RecallFile recall_file = TRY(RecallFile::Open(options_.socket_dir / client::kRecallFile));
    FilterLoader filters(loop_, agent.filters(), options_.filter_dir);
    Driver driver(loop_, agent, options_.access, recall_file, filters, std::move(generation));
    Server server(loop_, agent, driver, options_.password);
    driver.Act(ReadBootClock());

    Result<void> outcome = successor_ ? TakeOver(server) : OpenListeners(server);
    recall_file.Recall();  // The last agent may have been killed before it could.
    std::optional<Predecessor> predecessor;
    if (outcome)
      outcome = predecessor.emplace(loop_, agent, server, *directory_, recall_file, options_.pod).Listen();
    if (outcome) {
      directory_->NoteInstance(agent.identity().instance);
      NotifyReady();
      on_serving();
      Log(fmt::format("idlease-agent {} is serving in {}, as {} (instance {})", kVersion,
                      options_.socket_dir.string(), Quote(agent.identity().name), agent.identity().instance));
      loop_.RunUntil([&] { return stopping_ || predecessor->IsReplaced(); });
      Log(predecessor->HasSuccessor() ? "stopping, since a successor has taken over" : "stopping");
      predecessor->HasSuccessor() ? directory_->Disown() : NotifyStopping();
    }
    server.StopListening();
    directory_.reset();  // Another agent may start from here on.
    if (predecessor) predecessor->Stop();
    successor_.reset();
    driver.Leave();
    // An allocator that has just started takes no release while it listens for agents.
    loop_.RunUntil([&] { return agent.HasLeft(); }, kAgentWait + kExitTimeout);
    return outcome;
  }

 private:
  // Gets the directory, or an agent to take it over from.
  Result<void> FindPlace() {
    const bool stands_by = options_.takeover && Successor::WasReplaced(options_.socket_dir, options_.pod);
    if (stands_by)
      Log(fmt::format("another pod has taken over from {}, which will serve only if no agent does",
                      Quote(options_.pod)));
    for (const BootTime deadline = ReadBootClock() + kHandOverStep; !stopping_;
         loop_.RunUntil([this] { return stopping_; }, kClaimRetry)) {
      Result<SocketDirectory> claimed = SocketDirectory::Claim(options_.socket_dir, options_.socket_group);
      if (claimed) {
        directory_.emplace(*std::move(claimed));
        return {};
      }
      if (!options_.takeover) return claimed.error();
      if (stands_by) continue;
      Result<Successor> approached = Successor::Approach(options_.socket_dir);
      if (approached) {
        successor_ = *std::move(approached);
        return {};
      }
      if (!approached.Is(ErrorCode::kUnreachable) || ReadBootClock() >= deadline)
        return Failure{ErrorCode::kRefused, approached.error().message};
    }
    return {};
  }

  Result<void> OpenListeners(Server& server) {
    for (const TcpListener& listener : options_.tcp)
      TRY(server.Listen(listener.Name(), listener.protocol, listener.address));
    return BindSockets(server, false);
  }

  Result<void> BindSockets(Server& server, bool inherited) {
    for (const auto& [name, protocol] : kSockets) {
      // An old agent that was stopped halfway may have removed them.
      TRY(inherited && Exists(options_.socket_dir / name)
              ? directory_->Own(name)
              : directory_->Bind(name, [&, name = name, protocol = protocol](const Path& path) {
                  return server.Listen(name, protocol, path);
                }));
    }
    return {};
  }

  Result<void> TakeOver(Server& server) {
    // A trial on a socket that no group may use, while a failure still leaves the old agent serving.
    TRY(SocketDirectory::SetGroup(options_.socket_dir / kTakeoverSocket, options_.socket_group));
    Result<void> able;
    const BootTime deadline = ReadBootClock() + kTakeoverTimeout;
    do {
      loop_.RunUntil([this] { return stopping_; }, 2ms);
      able = agent_->CheckCanTakeOver(ReadBootClock());
    } while (!able && !stopping_ && ReadBootClock() < deadline);
    if (stopping_) able = Fail(ErrorCode::kRefused, "it was told to stop");
    if (!able)
      return Fail(ErrorCode::kRefused, "this agent does not take over, and the running one serves on: {}",
                  able.error().message);

    Successor::Inheritance inheritance = TRY(successor_->AskForListeners(options_.pod));
    for (const TcpListener& listener : options_.tcp) {
      // In another pod's network the port is free, and the old listener is of no use.
      const Result<void> fresh = server.Listen(listener.Name(), listener.protocol, listener.address);
      if (!fresh && !inheritance.listeners.contains(listener.Name())) return fresh;
      if (!fresh)
        server.Listen(listener.Name(), listener.protocol, std::move(inheritance.listeners[listener.Name()]));
    }
    for (const auto& [name, protocol] : kSockets) {
      if (inheritance.listeners.contains(name))
        server.Listen(name, protocol, std::move(inheritance.listeners[name]));
    }
    for (const auto& [name, descriptor] : inheritance.listeners) {
      if (!server.Listeners().contains(name))
        Log(fmt::format("closing the listener {}, which this agent was not given", Quote(name)));
    }
    NotifyReady();  // Before the old agent can exit, which systemd would take for the service's end.
    TRY(successor_->TakeConnections(loop_, server));
    directory_.emplace(options_.socket_dir, std::move(inheritance.lock), options_.socket_group);
    return BindSockets(server, true);
  }

  const AgentOptions& options_;
  // Before the loop, whose connections give their memory back to it as they end.
  std::optional<Agent> agent_;
  EventLoop loop_;
  bool stopping_ = false;
  std::optional<SocketDirectory> directory_;
  std::optional<Successor> successor_;
};

}  // namespace

Result<void> RunAgent(const AgentOptions& options) {
  const std::function<void()> on_serving = options.background ? TRY(GoToBackground()) : [] {};
  return Service(options).Run(on_serving);
}

}  // namespace idlease
