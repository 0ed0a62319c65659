#include "allocator/core/admin/sequence_queries.h"

#include <map>

#include "allocator/core/leasing/sequence_rules.h"
#include "common/ids/decoding.h"

namespace idlease {

Task<SequenceInfo> SequenceQueries::Show(ShowSequence request) {
  const RecordPtr record = co_await context_.loader.ReadSequence(request.name);
  co_return DescribeSequence(request.name, record->As<Sequence>());
}

Task<Decoded> SequenceQueries::Explain(Decode request) {
  if (const BuiltInKind* kind = FindBuiltIn(request.sequence)) co_return co_await DecodeId(*kind, request.id);
  const RecordPtr record = co_await context_.loader.ReadSequence(request.sequence);
  co_return co_await DecodeId(record->As<Sequence>().terms, request.id);
}

Task<SequenceList> SequenceQueries::List(TokenInfo token) {
  const RecordMap records = co_await context_.loader.ReadSequences();
  SequenceList list;
  for (const auto& [key, record] : records) {
    if (token.Covers(SequenceOf(key)))
      list.sequences.push_back(DescribeSequence(SequenceOf(key), record->As<Sequence>()));
  }
  co_return list;
}

Task<EventList> SequenceQueries::Events(ListEvents request, TokenInfo token) {
  const RecordPtr cluster = co_await context_.checked_store.Require(kClusterKey);
  const RecordMap records = co_await context_.loader.ReadSequences(request.sequence);
  std::multimap<WallTime, Event> events;
  if (!token.sequences) {
    for (const Event& event : cluster->As<Cluster>().events) events.emplace(event.at, event);
  }
  if (const std::optional<Freeze>& freeze = cluster->freeze) {
    events.emplace(freeze->at, Event{freeze->at, "allocator", {}, "freeze", freeze->reason});
  }
  for (const auto& [key, record] : records) {
    for (const Event& event : record->As<Sequence>().events)
      events.emplace(event.at, event)->second.sequence = SequenceOf(key);
  }
  EventList list;
  for (auto& [at, event] : events) list.events.push_back(std::move(event));
  co_return list;
}

}  // namespace idlease
