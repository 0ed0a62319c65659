#include "agent/shell/resp_server.h"
#include "agent/shell/socket_directory.h"
#include "common/core/text.h"
#include "common/shell/host.h"

namespace idlease {
namespace {

constexpr std::string_view kUsage = R"(Serves unique IDs from memory, over the Redis protocol on agent.sock.

Usage:
  idlease-agent --allocator URL --token-file FILE [OPTIONS]
)";

const Flags kFlags{
    {.name = "allocator",
     .placeholder = "URL",
     .help = "an allocator, such as http://127.0.0.1:7420",
     .repeats = true},
    {"token-file", "FILE", "the file that holds an agent token"},
    kSocketDirFlag,
    {"name", "NAME", "this agent's label in the ledger (default the host name)"},
    {"datacenter", "N", "for Snowflake layouts with datacenter bits", "0"},
    {.name = "preload",
     .placeholder = "NAME,...",
     .help = "sequences to lease at the start",
     .repeats = true},
};

Result<AgentConfig> ReadConfig(const Options& options, std::size_t allocators) {
  const std::string host = CheckLabel(HostName()) ? HostName() : "unknown";
  const std::string name = options.Find("name").value_or(host);
  if (options.Has("name")) TRY(Within(options.Source("name"), CheckLabel(name)));
  const std::int64_t datacenter = TRY(options.Get(
      "datacenter", [](std::string_view text) { return ParseInteger(text, 0, (1 << kMaxSlotBits) - 1); }));
  const std::vector<std::string> preload = options.All("preload");
  for (const std::string& sequence : preload)
    TRY(Within(options.Source("preload"), CheckSequenceName(sequence)));
  return AgentConfig{
      {name, host, RandomSecret().substr(0, 16), std::string(kVersion), static_cast<int>(datacenter)},
      allocators,
      preload};
}

Result<void> Serve(const AgentConfig& config, ApiAccess access, const Path& socket_dir) {
  EventLoop loop;
  bool stopping = false;
  loop.OnTermination([&] { stopping = true; });
  Agent agent(config, RandomSeed());
  Driver driver(loop, agent, std::move(access));
  RespServer server(loop, agent, driver);
  {
    SocketDirectory directory = TRY(SocketDirectory::Claim(socket_dir));
    TRY(directory.Bind(kAgentSocket, [&](const Path& path) { return server.Listen(path); }));
    Log(fmt::format("idlease-agent {} is serving on {}, as {} (instance {})", kVersion,
                    (socket_dir / kAgentSocket).string(), Quote(config.identity.name),
                    config.identity.instance));
    driver.Act(ReadBootClock());
    loop.RunUntil([&] { return stopping; });
  }  // A successor may start from here on.

  Log("stopping");
  agent.Leave();
  driver.ResumeWaiters();
  bool late = false;
  loop.After(kExitTimeout, [&] { late = true; });
  loop.RunUntil([&] { return agent.HasLeft() || late; });
  return {};
}

Result<void> Main(const Options& options, bool check_only) {
  if (!options.words().empty())
    return Fail(Code::kInvalid, "{} is not an option; see --help", Quote(options.words()[0]));
  ApiAccess access = TRY(ApiAccess::From(options));
  const AgentConfig config = TRY(ReadConfig(options, access.allocators.size()));
  const Path socket_dir = TRY(options.Require("socket-dir"));
  TRY(CheckSocketPath(socket_dir / kAgentSocket));
  return check_only ? Result<void>() : Serve(config, std::move(access), socket_dir);
}

}  // namespace
}  // namespace idlease

int main(int argc, char** argv) {
  using namespace idlease;
  return RunDaemon({"idlease-agent", kUsage, kFlags, Main}, {argv + 1, argv + argc});
}
