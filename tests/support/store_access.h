#pragma once

#include "allocator/shell/run_task.h"
#include "allocator/shell/store_options.h"
#include "tests/support/deployment.h"
#include "tests/support/must.h"

namespace idlease::test {

// Reaches a deployment's store behind its allocators' backs, as an operator with a shell could.
class StoreAccess {
 public:
  explicit StoreAccess(const Deployment& deployment) {
    StoreOptions options{.state_dir = deployment.home / "allocator0"};
    if (deployment.zookeeper) options.ensemble = Must(Ensemble::Parse(deployment.zookeeper->Address()));
    store = Must(options.Open(
        loop, options.ensemble ? Must(ReadCredentials(deployment.Secret("zookeeper.auth"))) : ""));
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
