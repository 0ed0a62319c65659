#pragma once

#include <string>
#include <vector>

#include "allocator/core/backups.h"
#include "allocator/core/gauge.h"
#include "allocator/core/guard.h"
#include "allocator/core/history.h"
#include "allocator/core/leasing.h"
#include "allocator/core/members.h"
#include "allocator/core/recovery.h"
#include "allocator/core/restores.h"
#include "allocator/core/sequences.h"

namespace idlease {

// One allocator, whole but for its I/O: the store, the disk, the clocks and the seed are passed in.
class Allocator {
 public:
  Allocator(AllocatorConfig config, Store& store, WitnessDisk& disk, Testimony saved, Scheduler& scheduler,
            std::uint64_t seed);
  ~Allocator();

  // Tokens are checked against the witness, so they work while the store is down or wiped.
  Result<Token> Authenticate(std::string_view token) const;
  Result<void> Ready() const { return context_.gate.Check(); }
  std::vector<Problem> Problems() const;
  StoreState state() const { return context_.gate.state(); }
  std::size_t CountLiveAgents() const { return fleet_.CountLive(); }
  const Leasing::Figures& figures() const { return leasing_.figures(); }
  const Gauge& gauge() const { return gauge_; }

  // Runs one of the tasks below, and calls `done` with its Result unless the allocator is destroyed first.
  template <typename T, typename Done>
  void Start(Task<T> task, Done done) {
    tasks_.Start(std::move(task), std::move(done));
  }

  // These are for callers whom Authenticate has accepted. `by` is the name of their token.
  Task<ExchangeReply> Serve(Exchange exchange, TokenInfo token = {});
  Task<SequenceInfo> Create(CreateSequence request, std::string by);
  Task<SequenceChanged> Change(ChangeSequence request, std::string by);
  Task<TokensChanged> Create(CreateToken request, std::string by);
  Task<TokensChanged> Revoke(RevokeToken request, std::string by);
  Task<AllocatorList> Retire(RetireAllocator request, std::string by);
  Task<TokenList> Tokens();
  Task<Status> Assess();
  Task<AgentList> Agents();
  Sequences& sequences() { return sequences_; }
  Gauge& gauge() { return gauge_; }
  History& history() { return history_; }
  Members& members() { return members_; }
  Backups& backups() { return backups_; }
  Restores& restores() { return restores_; }
  Recovery& recovery() { return recovery_; }

 private:
  const ClusterIdentity& Identity();
  Task<> Watch();
  Task<> Tend();
  Task<> KeepHistory();
  Task<> AwaitOpening();
  Task<TokensChanged> EditTokens(Catalog::Edit edit);

  Context context_;
  Catalog catalog_{context_};
  Audit audit_{context_};
  Guard guard_{context_, catalog_, audit_};
  OtherClusters others_{context_, catalog_};
  Clones clones_{context_};
  Ledgers ledgers_{context_};
  Leasing leasing_{context_, catalog_, ledgers_, others_};
  Sequences sequences_{context_, catalog_, others_};
  History history_{context_, catalog_};
  Fleet fleet_{context_, catalog_, clones_};
  Members members_{context_, catalog_, fleet_};
  Meter meter_{context_};
  Gauge gauge_{context_, catalog_, meter_};
  Backups backups_{context_};
  Restores restores_{context_};
  Recovery recovery_{context_, catalog_, audit_};
  ClusterIdentity identity_;
  RecordPtr identified_;  // The copy of the cluster's record that `identity_` holds for.
  Future<> rest_;
  TaskGroup tasks_;
};

}  // namespace idlease
