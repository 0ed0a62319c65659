#pragma once

#include "allocator/core/context.h"
#include "common/api/leases.h"

namespace idlease {

// Answers questions about past and present leases, from the ledger.
class LeaseQueries {
 public:
  explicit LeaseQueries(Context& context) : context_(context) {}

  Task<Provenance> Trace(Whois request);
  Task<LeaseList> Leases(ListLeases request);
  Task<WorkerList> Workers(ListWorkers request);

 private:
  struct Cursor;

  Task<> TraceBlock(RecordPtr record, const CounterSettings& counter, Provenance& provenance);
  Task<> TraceWorker(const Sequence& sequence, const Layout& layout, Provenance& provenance);
  // Sets the verdict for `value` in the ledger of `key`, unless no lease holds it and none was pruned.
  Task<> Search(Key key, RecordPtr record, const Sequence& sequence, std::int64_t value,
                Provenance& provenance);

  Context& context_;
};

}  // namespace idlease
