#include "allocator/core/founding.h"

#include "allocator/core/catalog.h"
#include "allocator/core/receipts.h"
#include "allocator/core/sequence_rules.h"

namespace idlease {

Task<bool> HoldsCluster(Store& store) {
  const std::optional<Stored> cluster = co_await store.Read(kClusterKey);
  if (cluster) co_return true;
  const std::set<Key> sequences = co_await ListSequenceKeys(store);
  co_return !sequences.empty();
}

Task<bool> FoundCluster(Store& store, Witness& witness, Charter charter) {
  Cluster cluster{.receipt_key = charter.receipt_key,
                  .tokens = charter.tokens,
                  .founded_at = charter.now,
                  .new_secrets = charter.new_secrets};
  Author{"init", charter.now}.Log(cluster.events, "init", "cluster " + ClusterId(cluster));
  const RecordPtr record = Share({.cluster = charter.cluster_id, .body = std::move(cluster)});
  const Written written = co_await store.Write(kClusterKey, record, std::nullopt);
  if (written.outcome == WriteOutcome::kConflict) co_return false;
  witness.Note(kClusterKey, record);

  co_await witness.Sync();
  co_return true;
}

}  // namespace idlease
