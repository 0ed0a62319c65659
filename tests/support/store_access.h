#pragma once

#include "allocator/shell/run_task.h"
#include "allocator/shell/stores/sqlite/backend.h"
#include "allocator/shell/stores/zookeeper/backend.h"
#include "allocator/shell/stores/zookeeper/zookeeper_store.h"
#include "tests/support/deployment.h"
#include "tests/support/must.h"

namespace idlease::test {

// Reaches a deployment's store behind its allocators' backs, as an operator with a shell could.
class StoreAccess {
 public:
  explicit StoreAccess(const Deployment& deployment) {
    store = deployment.zookeeper
                ? OpenZooKeeperStore(loop, {Must(Ensemble::Parse(deployment.zookeeper->Address())),
                                            Must(ReadCredentials(deployment.Secret("zookeeper.auth")))})
                : Must(SqliteBackend(deployment.home / "allocator0").Open(loop));
    loop.RunUntil([&] { return static_cast<bool>(store->CurrentConnection()); });
  }

  template <typename T>
  T Do(Task<T> task) {
    return Must(RunTask(loop, std::move(task)));
  }

  EventLoop loop;
  std::unique_ptr<Store> store;
};

}  // namespace idlease::test
