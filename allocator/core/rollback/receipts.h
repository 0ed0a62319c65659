// What a cluster signs with its receipt key. That key is also what makes it this cluster and no other.
#pragma once

#include "allocator/core/store/record.h"

namespace idlease {

Receipt SignReceipt(const Cluster& cluster, Key key, const Progress& progress);
bool IsGenuine(const Cluster& cluster, const Receipt& receipt);

SignedLease SignLease(const Cluster& cluster, const Key& key, SignedLease lease);
bool IsGenuine(const Cluster& cluster, const Key& key, const SignedLease& lease);

// The name that agents and operators know the cluster by.
std::string ClusterId(const Cluster& cluster);
ClusterIdentity Identify(const Record& cluster);

// Every receipt that an exchange shows for a lease.
std::vector<const Receipt*> ReceiptsIn(const Exchange& exchange);

}  // namespace idlease
