#include "allocator/shell/api.h"
#include "allocator/shell/init.h"
#include "allocator/shell/state_directory.h"
#include "common/core/text.h"
#include "common/shell/host.h"
#include "common/shell/program.h"
#include "common/shell/service_manager.h"

namespace idlease {
namespace {

constexpr std::string_view kUsage = R"(Leases blocks of IDs and Snowflake worker IDs to agents.

Usage:
  idlease-allocator init --state-dir DIR [--zookeeper SERVERS]    create a cluster, once
  idlease-allocator --state-dir DIR [--zookeeper SERVERS]         serve
)";

const Flags kFlags =
    Flags{
        {"state-dir", "DIR", "this allocator's own persistent directory"},
        {"zookeeper", "SERVERS",
         "HOST:PORT,...[/ROOT]; without it, the store is SQLite in the state directory"},
        {"zookeeper-auth-file", "FILE",
         "USER:PASSWORD for ZooKeeper (default zookeeper.auth in the state directory)"},
        {"listen", "HOST:PORT", "the address of the API and the status page", "127.0.0.1:7420"},
        kMetricsFlag,
        {"if-needed", "", "init: succeed if the cluster exists"},
        {"secrets-from", "DIR", "init: take the token files and zookeeper.auth from here"},
    } +
    kZooKeeperTlsFlags + kServerTlsFlags;

// For the requests under way at SIGTERM.
constexpr Duration kDrainTimeout = 10s;

struct Doors {
  static Result<Doors> From(const Options& options) {
    const Address address = TRY(options.Get("listen", ParseListenAddress));
    auto tls = TRY(ServerTls(options));
    Doors doors{address, std::move(tls)};
    if (options.Has("metrics-listen")) doors.metrics = TRY(options.Get("metrics-listen", ParseListenAddress));
    if (doors.tls || doors.api.IsLoopback() || options.Has("behind-mesh")) return doors;
    return Fail(Code::kInvalid,
                "{}: {} is not a loopback address, so tokens would cross the network in the clear; give "
                "--tls-cert and --tls-key, or --behind-mesh if something else encrypts them",
                options.Source("listen"), doors.api.host);
  }

  // How others can tell this allocator from its peers.
  std::string Label() const {
    return api.host == "0.0.0.0" || api.host == "::" ? Address{HostName(), api.port}.Text() : api.Text();
  }

  Address api;
  std::optional<Tls> tls;
  std::optional<Address> metrics;
};

Result<void> Serve(const StoreOptions& store_options, const Doors& doors, const std::string& credentials) {
  const Path& directory = store_options.state_dir;
  const bool shared = store_options.ensemble.has_value();
  if (!shared && !Exists(directory / kStoreFile) && !Exists(directory / kWitnessFile)) {
    return Fail(Code::kRefused, "{0} holds no cluster; run `idlease-allocator init --state-dir {0}` first",
                directory.string());
  }
  const std::unique_ptr<StateDirectory> state = TRY(StateDirectory::Open(directory, store_options.ensemble));
  EventLoop loop;
  bool stopping = false;
  loop.OnTermination([&] { stopping = true; });
  const std::unique_ptr<Store> store = TRY(store_options.Open(loop, credentials));

  // The port comes first, so that an allocator which cannot serve never joins the cluster.
  std::optional<Api> api;
  HttpServer server(loop);
  TRY(server.Listen(doors.api, [&](const HttpHead& head) { return api->Route(head); }, doors.tls));
  if (doors.metrics)
    TRY(server.Listen(*doors.metrics, [&](const HttpHead& head) { return api->RouteMonitoring(head); }));
  Allocator allocator({doors.Label(), std::string(kVersion), shared ? "zookeeper" : "sqlite", shared}, *store,
                      *state, state->TakeSaved(), loop, RandomSeed());
  api.emplace(allocator);
  Log(fmt::format("idlease-allocator {} is listening on {}://{}", kVersion, doors.tls ? "https" : "http",
                  doors.api.Text()));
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
    return Fail(Code::kInvalid, "{} is not a command; see --help", Quote(Join(options.words(), " ")));
  }
  const StoreOptions store = TRY(StoreOptions::From(options));
  if (init) return check_only ? Result<void>() : RunInit(store, options);
  const Doors doors = TRY(Doors::From(options));
  std::string credentials;
  if (store.ensemble) {
    credentials = TRY(
        ReadCredentials(options.Find("zookeeper-auth-file").value_or(store.state_dir / kZooKeeperAuthFile)));
  }
  return check_only ? Result<void>() : Serve(store, doors, credentials);
}

}  // namespace
}  // namespace idlease

int main(int argc, char** argv) {
  using namespace idlease;
  return RunDaemon({"idlease-allocator", kUsage, kFlags, Main}, {argv + 1, argv + argc});
}
