#pragma once

#include "allocator/shell/stores/backend.h"
#include "allocator/shell/stores/zookeeper/access.h"
#include "common/io/options.h"

namespace idlease {

inline constexpr std::string_view kZooKeeperAuthFile = "zookeeper.auth";

// A ZooKeeper ensemble, which any number of allocators share.
class ZooKeeperBackend final : public StoreBackend {
 public:
  static Flags OwnFlags();
  static Result<std::unique_ptr<StoreBackend>> From(const Options& options);

  std::string_view Kind() const override { return "zookeeper"; }
  bool IsShared() const override { return true; }
  std::string Describe() const override { return "ZooKeeper at " + Address(); }
  std::string Address() const override { return access_.ensemble.Text(); }
  bool IsAt(std::string_view address) const override;
  Result<void> ReadSecrets() override;
  Result<SecretFiles> PrepareSecrets(const Path& source, bool required) override;
  Result<void> CheckFitForNewCluster(EventLoop& loop, Duration patience) const override;
  Result<std::unique_ptr<Store>> Open(EventLoop& loop) const override;

 private:
  ZooKeeperAccess access_;
  Path state_dir_;
  std::optional<Path> auth_file_;  // If it is not the one in the state directory.
};

// Reads USER:PASSWORD.
Result<std::string> ReadCredentials(const Path& path);

}  // namespace idlease
