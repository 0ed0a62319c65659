#pragma once

#include <string>
#include <vector>

#include "allocator/core/rollback/witness.h"
#include "allocator/core/store/store.h"

namespace idlease {

struct NewCluster {
  std::string cluster_id;
  std::string receipt_key;
  std::vector<Token> tokens;
  WallTime now;
  bool new_secrets = false;  // The tokens were made for it.
};

// Whether the store holds a cluster, or what is left of one.
Task<bool> HoldsCluster(Store& store);

// Creates the cluster's record at heartbeat 0, and witnesses it. False if one exists.
Task<bool> CreateCluster(Store& store, Witness& witness, NewCluster wanted);

}  // namespace idlease
