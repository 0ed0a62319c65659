#include "allocator/core/leasing/lease_rules.h"

#include <algorithm>

#include "common/base/crypto.h"

namespace idlease {
namespace {

LedgerEntry Entry(const Requester& requester, std::int64_t first, std::int64_t last) {
  return {requester.agent.name, requester.agent.host, requester.agent.instance, requester.now, first, last};
}

Result<void> CheckRoom(const Ledger& ledger) {
  if (ledger.recent.size() < kMaxUnpagedEntries) return {};
  return Fail(ErrorCode::kUnavailable, "{} leases are waiting to be copied to the ledger; try again",
              kMaxUnpagedEntries);
}

void SetCeiling(Worker& worker, WallTime ceiling) {
  worker.ceiling = ceiling;
  worker.holder->last = UnixMillis(ceiling) - 1;
}

void KeepForRetries(Sequence& sequence, const Requester& requester, const BlockLease& lease) {
  const std::int64_t length = sequence.ledger.Length();
  std::erase_if(sequence.offers, [&](const RetryableLease& offer) { return offer.kept_until < length; });
  if (!requester.request) return;
  sequence.offers.push_back(
      {*requester.request, lease.first, lease.last, length + (requester.retry ? kRetryLife : kFirstTryLife)});
  if (std::ssize(sequence.offers) > kRetryLife) sequence.offers.erase(sequence.offers.begin());
}

}  // namespace

Requester RequesterOf(const AgentIdentity& agent, const Ask& ask, const Sequence& sequence, WallTime now) {
  constexpr std::size_t kDigits = 32;
  if (!ask.request) return {agent, now};
  const std::string whole =
      fmt::format("{} {} {}", sequence.terms.version.epoch, ask.request->nonce, agent.instance);
  return {agent, now, Sha256(whole).substr(0, kDigits), ask.request->retry};
}

Result<BlockLease> LeaseBlocks(std::string_view name, Sequence& sequence, std::int64_t ids,
                               const Requester& requester) {
  TRY(CheckActive(name, sequence.terms));
  const CounterSettings* counter = sequence.terms.settings.counter();
  if (counter == nullptr || ids < 1) return Fail(ErrorCode::kInvalid, "{} has no block of {} IDs", name, ids);
  const auto offer = std::ranges::find_if(
      sequence.offers, [&](const RetryableLease& kept) { return kept.request == requester.request; });
  if (offer != sequence.offers.end()) {
    offer->kept_until = sequence.ledger.Length() + kRetryLife;
    return BlockLease{offer->first, offer->last};
  }
  const std::int64_t remaining = counter->CountAbove(sequence.leased_through);
  if (remaining == 0) return Exhausted(name, sequence.terms.settings);
  TRY(CheckRoom(sequence.ledger));

  // No agent needs more than a reserve and a batch at once, so a faulty one cannot take the sequence.
  const std::int64_t wanted = std::min({ids, remaining / kReserveShareDivisor + kMaxBatch, remaining});
  const std::int64_t block_size = counter->BlockSizeAt(sequence.leased_through);
  const std::int64_t to_whole_blocks = (block_size - wanted % block_size) % block_size;
  const std::int64_t count = wanted + std::min(to_whole_blocks, remaining - wanted);

  const std::int64_t first = *counter->FirstAbove(sequence.leased_through);
  const std::int64_t last = first + (count - 1) * counter->step;
  sequence.leased_through = last;
  sequence.ledger.recent.push_back(Entry(requester, first, last));
  KeepForRetries(sequence, requester, {first, last});
  return BlockLease{first, last};
}

Result<WorkerLease> LeaseWorker(Worker& worker, WorkerLease lease, WallTime free_by,
                                const Requester& requester) {
  if (worker.ceiling > free_by) return Fail(ErrorCode::kNoWorker, "worker ID {} is taken", lease.worker);
  TRY(CheckRoom(worker.ledger));
  // Start at the ceiling: the last holder may have used all below it.
  lease.from = std::max(lease.from, worker.ceiling);
  if (worker.holder) worker.ledger.recent.push_back(*worker.holder);
  worker.holder = Entry(requester, UnixMillis(lease.from), 0);
  worker.fencing_token = lease.fencing_token;
  worker.request = requester.request;
  SetCeiling(worker, lease.until);
  return lease;
}

Result<WorkerLease> RenewWorker(Worker& worker, const WorkerHold& hold, WallTime until) {
  if (worker.fencing_token != hold.fencing_token) return LeaseLost(hold.worker);
  SetCeiling(worker, std::max(worker.ceiling, until));
  return WorkerLease{hold.worker, hold.fencing_token, FromUnixMillis(worker.holder->first), worker.ceiling};
}

Result<void> ReleaseWorker(Worker& worker, const WorkerHold& hold, WallTime unused_from) {
  if (hold.fencing_token != worker.fencing_token) return LeaseLost(hold.worker);
  SetCeiling(worker, std::min(worker.ceiling, std::max(FromUnixMillis(worker.holder->first), unused_from)));
  worker.fencing_token.reset();
  return {};
}

bool IsLeasedFor(const Worker& worker, const Requester& requester) {
  return worker.fencing_token && requester.request && worker.request == requester.request;
}

// An agent that has run for a third of the reserve renews once more before it has run for half, and from
// then on it is promised a whole reserve.
bool MayBeShortened(Duration duration, Duration reserve) {
  return duration > kFirstWorkerLease && duration < kLeasePerUptime * reserve / 3;
}

// An agent that dies locks its worker ID for up to a lease. If every holder died now, and each replacement
// lived as long, then `free / taken` generations could follow before the pool ran out.
Duration ShortenLease(Duration duration, int free, int pool_size) {
  constexpr double kLeastLeasePerUptime = 0.75;  // An agent of 0.1.0 renews after half its uptime.
  const double per_uptime = std::clamp<double>(static_cast<double>(free) / std::max(pool_size - free, 1),
                                               kLeastLeasePerUptime, kLeasePerUptime);
  return std::max(kFirstWorkerLease, std::chrono::floor<Duration>(duration * per_uptime / kLeasePerUptime));
}

Failure LeaseLost(int worker) {
  return Fail(ErrorCode::kLeaseLost, "worker ID {} is no longer this agent's", worker);
}

}  // namespace idlease
