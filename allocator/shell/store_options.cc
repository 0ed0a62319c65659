#include "allocator/shell/store_options.h"

#include "allocator/shell/sqlite_store.h"
#include "allocator/shell/state_directory.h"
#include "allocator/shell/zookeeper_store.h"

namespace idlease {

Result<StoreOptions> StoreOptions::From(const Options& options) {
  StoreOptions store{.state_dir = TRY(options.Require("state-dir"))};
  if (options.Has("zookeeper")) {
    store.ensemble = TRY(options.Get("zookeeper", Ensemble::Parse));
  } else if (options.Has("zookeeper-auth-file")) {
    return Fail(Code::kInvalid, "{} needs --zookeeper", options.Source("zookeeper-auth-file"));
  }
  return store;
}

Result<std::unique_ptr<Store>> StoreOptions::Open(EventLoop& loop, const std::string& credentials) const {
  if (ensemble) return OpenZooKeeperStore(loop, *ensemble, credentials);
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
