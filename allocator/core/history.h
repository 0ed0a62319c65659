#pragma once

#include "allocator/core/catalog.h"

namespace idlease {

// Answers questions about past and present leases, from the ledger.
class History {
 public:
  History(Context& context, Catalog& catalog) : context_(context), catalog_(catalog) {}

  Task<Provenance> Trace(Whois request);
  Task<LeaseList> Leases(ListLeases request);
  Task<WorkerList> Workers(ListWorkers request);

 private:
  struct Cursor;

  // Sets the verdict for `value` in the ledger of `key`, unless no grant holds it and none was pruned.
  Task<> Search(Key key, RecordPtr record, const Sequence& sequence, std::int64_t value,
                Provenance& provenance);

  Context& context_;
  Catalog& catalog_;
};

}  // namespace idlease
