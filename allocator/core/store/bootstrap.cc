#include "allocator/core/store/bootstrap.h"

#include "allocator/core/context.h"
#include "allocator/core/leasing/sequence_rules.h"
#include "allocator/core/rollback/receipts.h"

namespace idlease {

Task<bool> HoldsCluster(Store& store) {
  const std::optional<Stored> cluster = co_await store.Read(kClusterKey);
  if (cluster) co_return true;
  const std::set<Key> sequences = co_await ListSequenceKeys(store);
  co_return !sequences.empty();
}

Task<bool> CreateCluster(Store& store, Witness& witness, NewCluster wanted) {
  Cluster cluster{.receipt_key = wanted.receipt_key,
                  .tokens = wanted.tokens,
                  .founded_at = wanted.now,
                  .new_secrets = wanted.new_secrets};
  Author{"init", wanted.now}.Log(cluster.events, "init", "cluster " + ClusterId(cluster));
  const RecordPtr record = Share({.cluster = wanted.cluster_id, .body = std::move(cluster)});
  const Written written = co_await store.Write(kClusterKey, record, std::nullopt);
  if (written.outcome == WriteOutcome::kConflict) co_return false;
  witness.Note(kClusterKey, record);

  co_await witness.Sync();
  co_return true;
}

}  // namespace idlease
