// What is left of a record, a message or a witness once it has been written and read again.
#pragma once

#include "allocator/core/rollback/witness_state.h"
#include "tests/simulation/timeline.h"

namespace idlease::sim {

// Each aborts if the bytes cannot be read, and does nothing unless the timeline has `real_bytes`.
RecordPtr ThroughBytes(const Timeline& timeline, const Key& key, RecordPtr record);
Exchange ThroughBytes(const Timeline& timeline, Exchange exchange);
Result<ExchangeReply> ThroughBytes(const Timeline& timeline, Result<ExchangeReply> reply);
WitnessState ThroughBytes(const Timeline& timeline, WitnessState state);

}  // namespace idlease::sim
