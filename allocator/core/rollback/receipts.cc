#include "allocator/core/rollback/receipts.h"

#include "common/base/crypto.h"

namespace idlease {

Receipt SignReceipt(const Cluster& cluster, Key key, const Progress& progress) {
  const std::string claim =
      fmt::format("{} {} {} {}", progress.epoch, progress.revision, progress.bound, key);
  return {std::move(key), progress, HmacSha256(cluster.receipt_key, claim)};
}

bool IsGenuine(const Cluster& cluster, const Receipt& receipt) {
  return SecretsEqual(receipt.signature, SignReceipt(cluster, receipt.record, receipt.progress).signature);
}

SignedLease SignLease(const Cluster& cluster, const Key& key, SignedLease lease) {
  lease.signature =
      HmacSha256(cluster.receipt_key, fmt::format("lease {} {} {} {} {}", lease.first, lease.last,
                                                  UnixMillis(lease.granted_at), key, lease.instance));
  return lease;
}

bool IsGenuine(const Cluster& cluster, const Key& key, const SignedLease& lease) {
  return SecretsEqual(lease.signature, SignLease(cluster, key, lease).signature);
}

std::string ClusterId(const Cluster& cluster) {
  constexpr std::size_t kDigits = 16;
  return HmacSha256(cluster.receipt_key, "cluster ID").substr(0, kDigits);
}

ClusterIdentity Identify(const Record& cluster) {
  const Cluster& body = cluster.As<Cluster>();
  return {ClusterId(body), body.founded_at, SignReceipt(body, kClusterKey, {.epoch = cluster.epoch})};
}

std::vector<const Receipt*> ReceiptsIn(const Exchange& exchange) {
  std::vector<const Receipt*> receipts;
  const auto gather = [&](const auto& items) {
    for (const auto& item : items) {
      if (item.receipt) receipts.push_back(&*item.receipt);
    }
  };
  gather(exchange.asks);
  if (exchange.report) gather(exchange.report->holdings);
  return receipts;
}

}  // namespace idlease
