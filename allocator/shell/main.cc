#include "allocator/shell/http/api.h"
#include "allocator/shell/init.h"
#include "allocator/shell/state_directory.h"
#include "common/base/text.h"
#include "common/io/host.h"
#include "common/io/program.h"
#include "common/io/service_manager.h"

namespace idlease {
namespace {

constexpr std::string_view kUsage = R"(Leases blocks of IDs and Snowflake worker IDs to agents.

Usage:
  idlease-allocator init --state-dir DIR [--zookeeper SERVERS]    create a cluster, once
  idlease-allocator --state-dir DIR [--zookeeper SERVERS]         serve
)";

const Flags kFlags =
    Flags{
        {"state-dir", "DIR", "a directory for this allocator alone, on a disk that survives restarts"},
        {"listen", "HOST:PORT", "the address of the API and the status page", "127.0.0.1:7420"},
        kMetricsFlag,
        {"dev", "",
         "only for `idlease dev`, which starts the one agent: do not listen for running agents first"},
        {"if-needed", "", "init: succeed if the cluster exists"},
        {"secrets-from", "DIR", "init: take the token files and zookeeper.auth from here"},
    } +
    StoreFlags() + kServerTlsFlags;

// For the requests under way at SIGTERM.
constexpr Duration kDrainTimeout = 10s;

struct ListenOptions {
  static Result<ListenOptions> From(const Options& options) {
    const Address address = TRY(options.Get("listen", ParseListenAddress));
    auto tls = TRY(ServerTls(options));
    ListenOptions listen{address, std::move(tls)};
    if (options.Has("metrics-listen"))
      listen.metrics = TRY(options.Get("metrics-listen", ParseListenAddress));
    if (listen.tls || listen.api.IsLoopback() || options.Has("behind-mesh")) return listen;
    return Fail(ErrorCode::kInvalid,
                "{}: {} is not a loopback address, so tokens would cross the network in the clear; give "
                "--tls-cert and --tls-key, or --behind-mesh if something else encrypts them",
                options.Source("listen"), listen.api.host);
  }

  // How others can tell this allocator from its peers.
  std::string Label() const {
    return api.host == "0.0.0.0" || api.host == "::" ? Address{HostName(), api.port}.Text() : api.Text();
  }

  Address api;
  std::optional<Tls> tls;
  std::optional<Address> metrics;
};

Result<void> Serve(const Path& state_dir, const StoreBackend& backend, const ListenOptions& listen,
                   bool is_dev) {
  TRY(backend.CheckCreated());
  const std::unique_ptr<StateDirectory> state = TRY(StateDirectory::Open(state_dir, backend));
  EventLoop loop;
  bool stopping = false;
  loop.OnTermination([&] { stopping = true; });
  const std::unique_ptr<Store> store = TRY(backend.Open(loop));

  // The port comes first, so that an allocator which cannot serve never joins the cluster.
  std::optional<Api> api;
  HttpServer server(loop);
  TRY(server.Listen(listen.api, [&](const HttpHead& head) { return api->Route(head); }, listen.tls));
  if (listen.metrics)
    TRY(server.Listen(*listen.metrics, [&](const HttpHead& head) { return api->RouteMonitoring(head); }));
  Allocator allocator(
      {listen.Label(), std::string(kVersion), std::string(backend.Kind()), backend.IsShared(), !is_dev},
      *store, *state, state->TakeSaved(), loop, RandomSeed());
  api.emplace(allocator);
  Log(fmt::format("idlease-allocator {} is listening on {}://{}", kVersion, listen.tls ? "https" : "http",
                  listen.api.Text()));
  NotifyReady();

  ProblemLog problems;
  loop.Every(kRecheckInterval, [&] { problems.Update(allocator.Problems()); });
  loop.RunUntil([&] { return stopping; });
  Log("stopping");
  NotifyStopping();
  server.Drain();
  loop.RunUntil([&] { return server.IsIdle(); }, kDrainTimeout);
  return {};
}

Result<void> Main(const Options& options, bool check_only) {
  const bool init = options.words() == std::vector<std::string>{"init"};
  if (!init && !options.words().empty()) {
    return Fail(ErrorCode::kInvalid, "{} is not a command; see --help", Quote(Join(options.words(), " ")));
  }
  const Path state_dir = TRY(options.Require("state-dir"));
  const std::unique_ptr<StoreBackend> backend = TRY(ChooseBackend(options));
  if (init) return check_only ? Result<void>() : RunInit(state_dir, *backend, options);

  const ListenOptions listen = TRY(ListenOptions::From(options));
  TRY(backend->ReadSecrets());
  return check_only ? Result<void>() : Serve(state_dir, *backend, listen, options.Has("dev"));
}

}  // namespace
}  // namespace idlease

int main(int argc, char** argv) {
  using namespace idlease;
  return RunDaemon({"idlease-allocator", kUsage, kFlags, Main}, {argv + 1, argv + argc});
}
