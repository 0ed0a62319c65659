#include "tests/simulation/bytes.h"

#include "allocator/core/store/record_format.h"
#include "common/api/json.h"

namespace idlease::sim {

RecordPtr ThroughBytes(const Timeline& timeline, const Key& key, RecordPtr record) {
  return timeline.real_bytes && record ? *DecodeRecord(key, *EncodeRecord(key, *record)) : std::move(record);
}

Exchange ThroughBytes(const Timeline& timeline, Exchange exchange) {
  return timeline.real_bytes ? *FromJson<Exchange>(ToJson(exchange)) : std::move(exchange);
}

Result<ExchangeReply> ThroughBytes(const Timeline& timeline, Result<ExchangeReply> reply) {
  if (!timeline.real_bytes || !reply) return reply;
  return *FromJson<ExchangeReply>(ToJson(*reply));
}

WitnessState ThroughBytes(const Timeline& timeline, WitnessState state) {
  return timeline.real_bytes ? *DecodeWitness(EncodeWitness(state)) : std::move(state);
}

}  // namespace idlease::sim
