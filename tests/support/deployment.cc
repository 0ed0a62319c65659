#include "tests/support/deployment.h"

#include <algorithm>

#include "common/base/text.h"
#include "tests/support/must.h"

namespace idlease::test {

namespace fs = std::filesystem;

void Deployment::Daemon::SetClock(Duration offset) const {
  const Path clock = directory.string() + ".clock";
  Must(Must(PrivateFile::Prepare(clock))
           .Commit(fmt::format("{:+.3f}\n", std::chrono::duration<double>(offset).count())));
}

void Deployment::Daemon::SetLinks(Proxy::Mode mode) {
  for (Proxy& link : links) link.Set(mode);
}

Deployment::Deployment(const Shape& shape) : home(shape.parent), shape_(shape) {
  Words init{shape.programs / "idlease-allocator", "init", "--state-dir", home / "allocator0"};
  if (shape.zookeepers > 0) {
    zookeeper.emplace(home / "zookeeper", shape.zookeepers).Start();
    init = init + Words{"--zookeeper", zookeeper->Address()};
  }
  MustExecute(init + shape.init_options);
  for (std::size_t i = 0; i < shape.allocators; ++i) AddAllocator();
  for (std::size_t i = 0; i < shape.agents; ++i) AddAgent();
  AwaitReady();
}

// A daemon must never abort or trip a sanitizer, whatever else the test finds.
Deployment::~Deployment() {
  bool crashed = false;
  std::string logs;
  for (std::deque<Daemon>* daemons : {&agents, &allocators}) {
    for (Daemon& daemon : *daemons) {
      daemon.process.Kill();
      const std::string log = daemon.process.Log();
      std::size_t shown_from = log.size() - std::min<std::size_t>(log.size(), 8000);
      for (const char* sign : {"broken invariant", "Sanitizer", "runtime error", "terminate called"}) {
        crashed |= log.contains(sign);
        shown_from = std::min(shown_from, log.find(sign));
      }
      logs += fmt::format("--- {}\n{}", daemon.directory.filename().string(), log.substr(shown_from));
    }
  }
  if (crashed || std::uncaught_exceptions() > 0) fmt::print(stderr, "{}", logs);
  CHECK(!crashed);
}

Deployment::Daemon& Deployment::AddAllocator() {
  Daemon& daemon = allocators.emplace_back(home.path(), fmt::format("allocator{}", allocators.size()));
  daemon.port = ReservePort();
  Words& command = daemon.process.command;
  if (shape_.fragile) {
    // The disk lasts as long as this process keeps its namespace.
    fs::create_directories(StateOf(daemon));
    daemon.disk
        .emplace(Words{"unshare", "--map-root-user", "--mount", "sh", "-c",
                       R"(mount -t tmpfs -o size=8m disk "$0" && echo mounted && exec sleep infinity)",
                       StateOf(daemon)},
                 StateOf(daemon).string() + ".log")
        .Start();
    Eventually([&] { return !daemon.disk->Log().empty(); });
    if (daemon.disk->Log() != "mounted\n")
      throw std::runtime_error("this test needs user namespaces: " + daemon.disk->Log());
    command = {"nsenter",  "--user",
               "--mount",  "--preserve-credentials",
               "--target", std::to_string(daemon.disk->pid())};
  }
  command = command + Launcher(daemon) +
            Words{shape_.programs / "idlease-allocator", "--state-dir", StateOf(daemon), "--listen",
                  fmt::format("127.0.0.1:{}", daemon.port)} +
            shape_.allocator_options;
  if (zookeeper) {
    Words servers;
    for (std::size_t i = 0; i < zookeeper->size(); ++i) servers.push_back(Route(daemon, zookeeper->port(i)));
    fs::copy_file(Secret("zookeeper.auth"), home / "zookeeper.auth", fs::copy_options::skip_existing);
    command =
        command + Words{"--zookeeper-auth-file", home / "zookeeper.auth", "--zookeeper", Join(servers, ",")};
  }
  daemon.process.Start();
  return daemon;
}

Deployment::Daemon& Deployment::AddAgent(const Words& options) {
  const std::string name = fmt::format("agent{}", agents.size());
  Daemon& daemon = agents.emplace_back(home.path(), name);
  Words& command = daemon.process.command;
  command = Launcher(daemon) +
            Words{shape_.programs / "idlease-agent",
                  "--name",
                  name,
                  "--socket-dir",
                  daemon.directory,
                  "--token-file",
                  Secret("agent.token")} +
            shape_.agent_options + options;
  for (const Daemon& allocator : allocators)
    command = command + Words{"--allocator", "http://" + Route(daemon, allocator.port)};
  daemon.process.Start();
  return daemon;
}

std::string Deployment::Route(Daemon& daemon, int port) const {
  return fmt::format("127.0.0.1:{}", shape_.fragile ? daemon.links.emplace_back(port).port() : port);
}

Words Deployment::Launcher(const Daemon& daemon) const {
  if (!shape_.fragile) return {};
  daemon.SetClock(0s);
  return {"env",
          "LD_PRELOAD=" + FaketimeLibraries(),
          "FAKETIME_TIMESTAMP_FILE=" + daemon.directory.string() + ".clock",
          "FAKETIME_NO_CACHE=1",
          "NO_FAKE_STAT=1",
          "FAKETIME_DONT_FAKE_MONOTONIC=1",
          "ASAN_OPTIONS=verify_asan_link_order=0"};
}

Path Deployment::StateOf(const Daemon& allocator) const {
  return allocator.directory.string() + (shape_.fragile ? ".disk" : "");
}

void Deployment::FillDisk(std::size_t allocator, bool full) {
  const Daemon& daemon = allocators[allocator];
  const Path filler = fmt::format("/proc/{}/root{}/filler", daemon.disk->pid(), StateOf(daemon).string());
  WriteFile(filler, std::string(full ? 8 * kMiB : 0, 'x'));
}

bool Deployment::IsReady(std::size_t allocator) {
  const Descriptor socket = ConnectLoopback(allocators[allocator].port, 1s);
  return socket && SendAll(socket, "GET /readyz HTTP/1.0\r\n\r\n") &&
         ReceiveUntil(socket).starts_with("HTTP/1.1 200");
}

void Deployment::AwaitReady() {
  for (std::size_t i = 0; i < allocators.size(); ++i) {
    if (!Eventually([&] { return IsReady(i); }))
      throw std::runtime_error("an allocator is not ready:\n" + allocators[i].process.Log());
  }
  for (std::size_t i = 0; i < agents.size(); ++i) Do({"wait"}, i);
}

std::string Deployment::Url(std::size_t allocator) const {
  return fmt::format("http://127.0.0.1:{}", allocators[allocator].port);
}

Words Deployment::CliAt(std::size_t allocator, const Words& words) const {
  return Words{ProgramPath("idlease"), "--token-file", Secret("admin.token"), "--allocator", Url(allocator)} +
         words;
}

Words Deployment::Cli(const Words& words, std::size_t agent) const {
  Words command = CliAt(0, words);
  for (std::size_t i = 1; i < allocators.size(); ++i) command = command + Words{"--allocator", Url(i)};
  return agents.empty() ? command : command + Words{"--socket-dir", agents[agent].directory};
}

void Deployment::CreateSequences(const Words& options) const {
  Do(Words{"sequence", "create", "orders"} + options);
  Do(Words{"sequence", "create", "events", "--kind", "snowflake"} + options);
}

std::int64_t Deployment::Next(const std::string& sequence, std::size_t agent) const {
  Output output;
  Eventually([&] { return (output = Try({"next", sequence}, agent)).status == 0; });
  return Must(Within(output.err, ParseInteger(Trim(output.out), 0)));
}

}  // namespace idlease::test
