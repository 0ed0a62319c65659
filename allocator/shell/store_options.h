#pragma once

#include <memory>
#include <optional>

#include "allocator/core/store.h"
#include "allocator/shell/ensemble.h"
#include "common/shell/event_loop.h"
#include "common/shell/files.h"
#include "common/shell/options.h"
#include "common/shell/tls.h"

namespace idlease {

inline const Flags kZooKeeperTlsFlags{
    {"zookeeper-tls-ca", "FILE", "reach ZooKeeper over TLS, and trust these authorities"},
    {"zookeeper-tls-cert", "FILE", "a client certificate, if ZooKeeper requires one"},
    {"zookeeper-tls-key", "FILE", "its private key"},
};

// Which store the options name.
struct StoreOptions {
  Path state_dir;
  std::optional<Ensemble> ensemble;  // Empty for SQLite.
  std::shared_ptr<Tls> tls;          // Null unless ZooKeeper is reached over TLS.

  static Result<StoreOptions> From(const Options& options);

  // `credentials` are for ZooKeeper.
  Result<std::unique_ptr<Store>> Open(EventLoop& loop, const std::string& credentials) const;
};

// Reads USER:PASSWORD for ZooKeeper.
Result<std::string> ReadCredentials(const Path& path);

}  // namespace idlease
