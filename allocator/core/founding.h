#pragma once

#include <string>
#include <vector>

#include "allocator/core/store.h"
#include "allocator/core/witness.h"

namespace idlease {

struct Charter {
  std::string cluster_id;
  std::string receipt_key;
  std::vector<Token> tokens;
  WallTime now;
  bool new_secrets = false;  // The tokens were made for it.
};

// Whether the store holds a cluster, or what is left of one.
Task<bool> HoldsCluster(Store& store);

// Creates the cluster's record at beat 0, and witnesses it. False if one exists.
Task<bool> FoundCluster(Store& store, Witness& witness, Charter charter);

}  // namespace idlease
