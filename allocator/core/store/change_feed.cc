#include "allocator/core/store/change_feed.h"

#include <algorithm>
#include <utility>

namespace idlease {

Task<> ChangeFeed::Refresh() {
  const Future<> done = awaiting_refresh_.emplace_back();
  if (!std::exchange(refreshing_, true)) tasks_.Start(ServeRefreshes());
  co_return co_await done.Wait();
}

Task<std::int64_t> ChangeFeed::Announce(std::string name, Edit edit) {
  const auto announce = [&](Cluster& cluster) -> Result<std::int64_t> {
    TRY(gate_.Check());
    if (edit) TRY(edit(cluster));
    Remember(cluster.recent_changes, name, kMaxRecentChanges);
    return ++cluster.changes;
  };
  const auto announced = co_await checked_store_.Commit<std::int64_t, Cluster>(kClusterKey, announce);
  if (announced.value == changes_ + 1) {
    changes_ = announced.value;  // This allocator made the only change that it had not seen.
  } else {
    co_await Refresh();
  }
  co_return announced.value;
}

Task<> ChangeFeed::ServeRefreshes() {
  while (!awaiting_refresh_.empty()) {
    const std::vector<Future<>> served = std::exchange(awaiting_refresh_, {});
    const Result<void> result = co_await Attempt(CatchUp());
    for (const Future<>& done : served) done.Set(result);
  }
  refreshing_ = false;
}

Task<> ChangeFeed::CatchUp() {
  const RecordPtr record = co_await checked_store_.Require(kClusterKey);
  co_await gate_.Check();
  const Cluster& cluster = record->As<Cluster>();
  const std::int64_t missed = cluster.changes - changes_;
  if (missed <= 0) co_return;
  if (missed > std::ssize(cluster.recent_changes)) {
    co_await loader_.ReadSequences();
  } else {
    std::set<Key> keys;
    std::ranges::transform(cluster.recent_changes.end() - missed, cluster.recent_changes.end(),
                           std::inserter(keys, keys.end()), KeyOf<Sequence>);
    keys.erase(KeyOf<Sequence>(""));
    co_await loader_.RequireEach(std::move(keys));
  }
  changes_ = std::max(changes_, cluster.changes);
}

}  // namespace idlease
