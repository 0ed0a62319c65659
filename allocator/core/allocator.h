#pragma once

#include <string>
#include <vector>

#include "allocator/core/admin/lease_queries.h"
#include "allocator/core/admin/sequence_queries.h"
#include "allocator/core/leasing/leasing.h"
#include "allocator/core/leasing/sequence_editor.h"
#include "allocator/core/monitoring/capacity_report.h"
#include "allocator/core/rollback/admission.h"
#include "allocator/core/rollback/backups.h"
#include "allocator/core/rollback/members.h"
#include "allocator/core/rollback/recovery.h"
#include "allocator/core/rollback/restores.h"
#include "common/api/status.h"

namespace idlease {

// One allocator, whole but for its I/O: the store, the disk, the clocks and the seed are passed in.
class Allocator {
 public:
  Allocator(AllocatorConfig config, Store& store, WitnessDisk& disk, WitnessState saved, Scheduler& scheduler,
            std::uint64_t seed);
  ~Allocator();

  // Tokens are checked against the cached copy of the cluster's record, so they work while the store is down
  // or wiped.
  Result<Token> Authenticate(std::string_view token) const;
  Result<void> Ready() const { return context_.gate.Check(); }
  std::vector<Problem> Problems() const;
  StoreState state() const { return context_.gate.state(); }
  std::size_t CountLiveAgents() const { return fleet_.CountLive(); }
  const Leasing::Figures& figures() const { return leasing_.figures(); }
  const CapacityReport& capacity() const { return capacity_; }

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
  SequenceQueries& sequences() { return sequences_; }
  CapacityReport& capacity() { return capacity_; }
  LeaseQueries& leases() { return leases_; }
  Members& members() { return members_; }
  Backups& backups() { return backups_; }
  Restores& restores() { return restores_; }
  Recovery& recovery() { return recovery_; }

 private:
  const ClusterIdentity& Identity();
  Task<> Watch();
  Task<> DoUpkeep();
  Task<> KeepHistory();
  Task<> AwaitOpening();
  Task<TokensChanged> EditTokens(ChangeFeed::Edit edit);

  Context context_;
  ReceiptAudit audit_{context_};
  Admission admission_{context_, audit_};
  OtherClusters others_{context_};
  Clones clones_{context_};
  LedgerPager pager_{context_};
  Leasing leasing_{context_, pager_, others_};
  SequenceEditor editor_{context_, others_};
  SequenceQueries sequences_{context_};
  LeaseQueries leases_{context_};
  Fleet fleet_{context_, clones_};
  Members members_{context_, fleet_};
  UsageMeter meter_{context_};
  UsageSampler sampler_{context_, meter_};
  CapacityReport capacity_{context_, sampler_};
  Backups backups_{context_};
  Restores restores_{context_};
  Recovery recovery_{context_, audit_};
  ClusterIdentity identity_;
  RecordPtr identified_;  // The copy of the cluster's record that `identity_` holds for.
  Future<> rest_;
  TaskGroup tasks_;
};

}  // namespace idlease
