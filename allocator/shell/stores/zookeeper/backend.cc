#include "allocator/shell/stores/zookeeper/backend.h"

#include "allocator/shell/stores/zookeeper/ensemble_check.h"
#include "allocator/shell/stores/zookeeper/zookeeper_store.h"
#include "common/io/address.h"
#include "common/io/host.h"
#include "common/io/tls_files.h"

namespace idlease {
namespace {

Result<void> CheckLoopback(const Ensemble& ensemble) {
  for (const std::string& server : ensemble.servers) {
    if (IsLoopbackAuthority(server)) continue;
    return Fail(ErrorCode::kInvalid,
                "{} is not a loopback address, so ZooKeeper's password and every key would cross the network "
                "in the clear; give --zookeeper-tls-ca, or --behind-mesh if something else encrypts them",
                server);
  }
  return {};
}

}  // namespace

Flags ZooKeeperBackend::OwnFlags() {
  return {
      {"zookeeper", "SERVERS",
       "keep the cluster in ZooKeeper, at HOST:PORT,...[/ROOT]; without this it is kept in SQLite, in the "
       "state directory"},
      {"zookeeper-auth-file", "FILE",
       "USER:PASSWORD for ZooKeeper (default zookeeper.auth in the state directory)"},
      {"zookeeper-tls-ca", "FILE", "reach ZooKeeper over TLS, and trust these certificate authorities"},
      {"zookeeper-tls-cert", "FILE", "a client certificate, if ZooKeeper requires one"},
      {"zookeeper-tls-key", "FILE", "the private key of that certificate"},
  };
}

Result<std::unique_ptr<StoreBackend>> ZooKeeperBackend::From(const Options& options) {
  const TlsFiles files = TRY(TlsFiles::From(options, "zookeeper-tls-", "ca"));
  if (files.certificate && !files.authorities)
    return Fail(ErrorCode::kInvalid, "{} needs --zookeeper-tls-ca", options.Source("zookeeper-tls-cert"));
  auto backend = std::make_unique<ZooKeeperBackend>();
  backend->state_dir_ = TRY(options.Require("state-dir"));
  backend->auth_file_ = options.Find("zookeeper-auth-file");
  backend->access_.ensemble = TRY(options.Get("zookeeper", Ensemble::Parse));
  if (files.authorities) {
    backend->access_.tls = std::make_shared<Tls>(TRY(files.ForClient()));
  } else if (!options.Has("behind-mesh")) {
    TRY(Within(options.Source("zookeeper"), CheckLoopback(backend->access_.ensemble)));
  }
  return std::unique_ptr<StoreBackend>(std::move(backend));
}

bool ZooKeeperBackend::IsAt(std::string_view address) const {
  const Result<Ensemble> ensemble = Ensemble::Parse(address);
  return ensemble && ensemble->IsSameAs(access_.ensemble);
}

Result<void> ZooKeeperBackend::ReadSecrets() {
  access_.credentials = TRY(ReadCredentials(auth_file_.value_or(state_dir_ / kZooKeeperAuthFile)));
  return {};
}

Result<SecretFiles> ZooKeeperBackend::PrepareSecrets(const Path& source, bool required) {
  const Path file = auth_file_.value_or(source / kZooKeeperAuthFile);
  const bool exists = required || auth_file_ || Exists(file);
  access_.credentials = exists ? TRY(ReadCredentials(file)) : "idlease:" + RandomSecret();
  return SecretFiles{{std::string(kZooKeeperAuthFile), access_.credentials}};
}

Result<void> ZooKeeperBackend::CheckFitForNewCluster(EventLoop& loop, Duration patience) const {
  return CheckOneEnsemble(loop, access_, patience);
}

Result<std::unique_ptr<Store>> ZooKeeperBackend::Open(EventLoop& loop) const {
  return OpenZooKeeperStore(loop, access_);
}

Result<std::string> ReadCredentials(const Path& path) {
  const Result<std::string> credentials = ReadSecretFile(path);
  if (!credentials) {
    return Fail(ErrorCode::kInvalid, "{}; run `idlease-allocator init`, or copy the {} that it wrote",
                credentials.error().message, kZooKeeperAuthFile);
  }
  if (credentials->find(':') == std::string::npos)
    return Fail(ErrorCode::kInvalid, "{} must hold USER:PASSWORD", path.string());
  return *credentials;
}

}  // namespace idlease
