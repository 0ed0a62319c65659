#pragma once

#include <string>

#include "allocator/core/store/change_feed.h"
#include "allocator/core/store/checked_store.h"
#include "common/base/random.h"

namespace idlease {

struct LedgerPolicy {
  int page_size;
  std::int64_t max_pages;  // For one record. With the page size, this bounds the ledger's size.
};

struct AllocatorConfig {
  std::string address;
  std::string version;
  std::string store_kind;
  bool shared_store = true;        // Whether other allocators can reach it. If not, it needs no heartbeat.
  bool listens_for_agents = true;  // At its start. Only one who knows that no agent is running may skip that.
  LedgerPolicy block_ledger{64, 16'384};
  LedgerPolicy worker_ledger{16, 16};
  Duration ledger_life = 400 * 24h;
};

// What the parts of an allocator share.
struct Context {
  AllocatorConfig config;
  Store& store;
  Scheduler& scheduler;
  Random random;
  Witness witness;
  RecordCache cache{witness.state().records};
  Gate gate{store};
  RollbackDetector detector{store, witness, cache, gate, scheduler};
  CheckedStore checked_store{store, witness, cache, detector, gate, scheduler};
  RecordLoader loader{store, checked_store, witness, detector};
  ChangeFeed change_feed{checked_store, loader, gate};
  // Until then, there may be running agents that this allocator has yet to hear from.
  BootTime listening_until = Clocks().boot + kAgentWait;

  Now Clocks() const { return scheduler.ReadClocks(); }
  const std::string& Id() const { return witness.state().header.allocator; }

  // There is a copy once any token has been accepted.
  RecordPtr KnownCluster() const { return cache.Find(kClusterKey); }
  Member Self() const { return {Id(), config.address}; }
};

}  // namespace idlease
