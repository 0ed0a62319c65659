#include "allocator/core/rollback/members.h"

#include <algorithm>

#include "allocator/core/leasing/sequence_rules.h"

namespace idlease {

Task<AllocatorList> Members::List() {
  // While the store is down or wiped, the cache is the best there is.
  std::ignore = co_await Attempt(context_.checked_store.Read(kClusterKey));
  const Fleet::View view = co_await fleet_.ReadView();
  const std::vector<AllocatorInfo>& heard = view.list.allocators;
  AllocatorList list;
  for (const Member& member : context_.KnownCluster()->As<Cluster>().members) {
    const auto info = std::ranges::find(heard, member.id, &AllocatorInfo::id);
    list.allocators.push_back(
        info != heard.end() ? *info : AllocatorInfo{member.id, member.address, "", Presence::kGone});
  }
  std::ranges::sort(list.allocators, {},
                    [](const AllocatorInfo& info) { return std::tie(info.address, info.id); });
  co_return list;
}

Task<AllocatorList> Members::Retire(std::string id, std::string by) {
  const AllocatorList before = co_await List();
  const auto member = std::ranges::find(before.allocators, id, &AllocatorInfo::id);
  if (member == before.allocators.end()) {
    if (std::ranges::contains(context_.KnownCluster()->As<Cluster>().retired, id)) co_return before;
    co_yield Fail(ErrorCode::kNotFound, "there is no allocator {}; see `idlease allocator list`", Quote(id));
  }
  if (member->state == Presence::kLive) {
    co_yield Fail(ErrorCode::kRefused,
                  "the allocator {} at {} was running within the last {}; stop it, and wait that long", id,
                  member->address, FormatDuration(kPublishInterval + kStaleAfter));
  }

  co_await WitnessEverything();
  const Author author{by, context_.Clocks().wall};
  const std::int64_t epoch = context_.KnownCluster()->epoch;
  co_await context_.checked_store.Update(kClusterKey, [&](Record& record) -> Result<void> {
    TRY(context_.gate.Check());
    Cluster& cluster = record.As<Cluster>();
    if (record.epoch != epoch || !cluster.HasMember(context_.Id()))
      return Fail(ErrorCode::kUnavailable, "the cluster's allocators changed meanwhile; try again");
    if (std::erase_if(cluster.members, [&](const Member& known) { return known.id == id; }) == 0) return {};
    Remember(cluster.retired, id, kMaxMembers);
    author.Log(cluster.events, "allocator retire", fmt::format("{} at {}", id, member->address));
    return {};
  });
  co_return co_await List();
}

// This allocator's witness must take the place of the one that is forgotten.
Task<> Members::WitnessEverything() {
  co_await context_.gate.Check();
  const StoreConnection connection = co_await context_.store.CurrentConnection();
  co_await ProveFresh(context_.store);
  const RecordMap sequences = co_await context_.loader.ReadSequences();
  co_await context_.loader.ReadWorkers(sequences);
  if (!context_.detector.alarms().empty()) co_yield context_.detector.alarms().begin()->second;
  const StoreConnection still = co_await context_.store.CurrentConnection();
  if (still != connection)
    co_yield Fail(ErrorCode::kUnavailable, "the link to the store broke meanwhile; try again");
  co_await context_.witness.Sync();
}

}  // namespace idlease
