#include "allocator/core/receipts.h"

#include "common/core/crypto.h"

namespace idlease {

Receipt SignReceipt(const Cluster& cluster, Key key, const Progress& progress) {
  const std::string claim =
      fmt::format("{} {} {} {}", progress.epoch, progress.revision, progress.bound, key);
  return {std::move(key), progress, HmacSha256(cluster.receipt_key, claim)};
}

bool IsGenuine(const Cluster& cluster, const Receipt& receipt) {
  return SecretsEqual(receipt.signature, SignReceipt(cluster, receipt.record, receipt.progress).signature);
}

}  // namespace idlease
