#include "allocator/core/rollback/suspects.h"

#include <algorithm>
#include <utility>

#include "allocator/core/leasing/ledger_search.h"

namespace idlease {
namespace {

// A release shortens a worker ID's lease, so only a later holder's overlap shows a loss.
Task<std::optional<DoubleLease>> FindWorkerLeasedTwice(Store& store, Key key, RecordPtr stored,
                                                       LedgerEntry lease) {
  const LedgerHit hit = co_await FindLastEntry(store, key, stored, lease.last);
  const std::optional<LedgerEntry>& other = hit.entry;
  if (!other || other->instance == lease.instance || other->granted_at <= lease.granted_at ||
      other->last < std::max(other->first, lease.first))
    co_return std::nullopt;
  const std::int64_t first = std::min(other->first, UnixMillis(lease.granted_at));
  co_return DoubleLease{{.slot = SlotOf(key), .first = std::max(first, lease.first), .last = lease.last},
                        lease.last};
}

Task<std::optional<DoubleLease>> FindBlocksLeasedTwice(Store& store, Key key, RecordPtr stored,
                                                       LedgerEntry lease, bool ahead) {
  const Sequence& sequence = stored->As<Sequence>();
  if (sequence.terms.settings.counter() == nullptr) co_return std::nullopt;
  const LedgerHit hit = co_await FindLastEntry(store, key, stored, lease.last);
  const std::optional<LedgerEntry>& other = hit.entry;
  const bool overlaps = other && other->last >= lease.first;
  if (overlaps ? other->instance == lease.instance && other->first == lease.first : !ahead)
    co_return std::nullopt;

  // The store went back after the lost lease was granted, so whatever it has granted since is in doubt.
  const IsEarly is_older = [&](const LedgerEntry& entry) {
    return entry.granted_at <= lease.granted_at && entry.last < lease.first;
  };
  const LedgerHit older = co_await FindLastEntry(store, key, stored, is_older);
  if (!overlaps && (!other || (older.entry && older.entry->last == other->last))) co_return std::nullopt;
  const std::int64_t first = older.entry ? older.entry->last + 1 : sequence.terms.settings.counter()->start;
  co_return DoubleLease{{.first = first, .last = sequence.leased_through}, std::min(other->last, lease.last)};
}

std::string Cause(const Suspect& suspect) {
  switch (suspect.cause) {
    case SuspectCause::kRollback:
      return "the store went back and leased them again";
    case SuspectCause::kClone:
      return fmt::format("the agent that held them (instance {}) was cloned, or restored from a snapshot",
                         suspect.instance.value_or(""));
    case SuspectCause::kOtherCluster:
      return "an older cluster has a sequence of the same name";
  }
  std::unreachable();
}

}  // namespace

bool DoubleLease::IsKnownTo(const Sequence& sequence) const {
  return std::ranges::any_of(sequence.suspects, [&](const Suspect& known) {
    return known.cause == SuspectCause::kRollback && known.slot == suspect.slot && known.first <= highest &&
           highest <= known.last;
  });
}

Task<std::optional<DoubleLease>> FindLeasedTwice(Store& store, Key key, RecordPtr stored, LedgerEntry lease,
                                                 bool ahead) {
  if (IsKeyOf<Worker>(key)) return FindWorkerLeasedTwice(store, key, stored, lease);
  return FindBlocksLeasedTwice(store, key, stored, lease, ahead);
}

const Suspect* FindSuspect(const Sequence& sequence, std::optional<int> slot, std::int64_t value,
                           std::string_view instance) {
  const auto found = std::ranges::find_if(sequence.suspects, [&](const Suspect& suspect) {
    return (!suspect.slot || suspect.slot == slot) && value >= suspect.first && value <= suspect.last &&
           (slot || !suspect.instance || instance.empty() || suspect.instance == instance);
  });
  return found == sequence.suspects.end() ? nullptr : &*found;
}

SuspectInfo DescribeSuspect(std::string name, const Sequence& sequence, const Suspect& suspect) {
  SuspectInfo info{.sequence = std::move(name),
                   .cause = suspect.cause,
                   .found_at = suspect.found_at,
                   .instance = suspect.instance};
  const std::string ids = sequence.terms.settings.ByResource(
      [&](const CounterSettings&) {
        info.first = suspect.first;
        info.last = suspect.last;
        return fmt::format("the {} {} to {} of {}",
                           sequence.terms.settings.code() ? "codes of the counter values" : "IDs",
                           suspect.first, suspect.last, info.sequence);
      },
      [&](const SnowflakeSettings& snowflake) {
        info.from = FromUnixMillis(suspect.first);
        info.until = FromUnixMillis(suspect.last) + 1ms;
        if (suspect.slot) {
          info.datacenter = snowflake.layout.DatacenterOf(*suspect.slot);
          info.worker = snowflake.layout.WorkerOf(*suspect.slot);
        }
        return fmt::format("the IDs of {} made from {} until {}{}", info.sequence, FormatTime(*info.from),
                           FormatTime(*info.until),
                           info.worker ? fmt::format(" by worker ID {}", *info.worker) : "");
      });
  info.message = fmt::format("{} may have been issued twice, because {}", ids, Cause(suspect));
  return info;
}

}  // namespace idlease
