#include "allocator/shell/store_options.h"

#include "allocator/shell/sqlite_store.h"
#include "allocator/shell/state_directory.h"
#include "allocator/shell/zookeeper_store.h"
#include "common/shell/address.h"
#include "common/shell/tls_files.h"

namespace idlease {
namespace {

Result<void> CheckLoopback(const Ensemble& ensemble) {
  for (const std::string& server : ensemble.servers) {
    if (IsLoopbackAuthority(server)) continue;
    return Fail(Code::kInvalid,
                "{} is not a loopback address, so ZooKeeper's password and every key would cross the network "
                "in the clear; give --zookeeper-tls-ca, or --behind-mesh if something else encrypts them",
                server);
  }
  return {};
}

}  // namespace

Result<StoreOptions> StoreOptions::From(const Options& options) {
  StoreOptions store{.state_dir = TRY(options.Require("state-dir"))};
  const TlsFiles files = TRY(TlsFiles::From(options, "zookeeper-tls-", "ca"));
  if (files.certificate && !files.authorities)
    return Fail(Code::kInvalid, "{} needs --zookeeper-tls-ca", options.Source("zookeeper-tls-cert"));
  if (!options.Has("zookeeper")) {
    for (const char* flag : {"zookeeper-auth-file", "zookeeper-tls-ca"}) {
      if (options.Has(flag)) return Fail(Code::kInvalid, "{} needs --zookeeper", options.Source(flag));
    }
    return store;
  }
  store.ensemble = TRY(options.Get("zookeeper", Ensemble::Parse));
  if (files.authorities) {
    store.tls = std::make_shared<Tls>(TRY(files.ForClient()));
  } else if (!options.Has("behind-mesh")) {
    TRY(Within(options.Source("zookeeper"), CheckLoopback(*store.ensemble)));
  }
  return store;
}

Result<std::unique_ptr<Store>> StoreOptions::Open(EventLoop& loop, const std::string& credentials) const {
  if (ensemble) return OpenZooKeeperStore(loop, {*ensemble, credentials, tls});
  return OpenSqliteStore(loop, state_dir / kStoreFile);
}

Result<std::string> ReadCredentials(const Path& path) {
  const Result<std::string> credentials = ReadSecretFile(path);
  if (!credentials) {
    return Fail(Code::kInvalid, "{}; run `idlease-allocator init`, or copy the {} that it wrote",
                credentials.error().message, kZooKeeperAuthFile);
  }
  if (credentials->find(':') == std::string::npos)
    return Fail(Code::kInvalid, "{} must hold USER:PASSWORD", path.string());
  return *credentials;
}

}  // namespace idlease
