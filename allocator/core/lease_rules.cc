#include "allocator/core/lease_rules.h"

#include <algorithm>

#include "common/core/crypto.h"

namespace idlease {
namespace {

LedgerEntry Entry(const Applicant& applicant, std::int64_t first, std::int64_t last) {
  return {applicant.agent.name, applicant.agent.host, applicant.agent.instance, applicant.now, first, last};
}

Result<void> CheckRoom(const Ledger& ledger) {
  if (ledger.recent.size() < kMaxUnpagedEntries) return {};
  return Fail(Code::kUnavailable, "{} grants are waiting to be copied to the ledger; try again",
              kMaxUnpagedEntries);
}

void SetCeiling(Worker& worker, WallTime ceiling) {
  worker.ceiling = ceiling;
  worker.holder->last = UnixMillis(ceiling) - 1;
}

void KeepForRetries(Sequence& sequence, const Applicant& applicant, const BlockGrant& grant) {
  const std::int64_t length = sequence.ledger.Length();
  std::erase_if(sequence.offers, [&](const Offer& offer) { return offer.kept_until < length; });
  if (!applicant.request) return;
  sequence.offers.push_back(
      {*applicant.request, grant.first, grant.last, length + (applicant.retry ? kRetryLife : kFirstTryLife)});
  if (std::ssize(sequence.offers) > kRetryLife) sequence.offers.erase(sequence.offers.begin());
}

}  // namespace

Applicant ApplicantFor(const AgentIdentity& agent, const Ask& ask, const Sequence& sequence, WallTime now) {
  constexpr std::size_t kDigits = 32;
  if (!ask.request) return {agent, now};
  const std::string whole =
      fmt::format("{} {} {}", sequence.terms.version.epoch, ask.request->nonce, agent.instance);
  return {agent, now, Sha256(whole).substr(0, kDigits), ask.request->retry};
}

Result<BlockGrant> LeaseBlocks(std::string_view name, Sequence& sequence, std::int64_t ids,
                               const Applicant& applicant) {
  TRY(CheckActive(name, sequence.terms));
  const RangeSettings* range = sequence.terms.settings.range();
  if (range == nullptr || ids < 1) return Fail(Code::kInvalid, "{} has no block of {} IDs", name, ids);
  const auto offer = std::ranges::find_if(
      sequence.offers, [&](const Offer& kept) { return kept.request == applicant.request; });
  if (offer != sequence.offers.end()) {
    offer->kept_until = sequence.ledger.Length() + kRetryLife;
    return BlockGrant{offer->first, offer->last};
  }
  const std::int64_t remaining = range->CountAbove(sequence.leased_through);
  if (remaining == 0) return Exhausted(name, sequence.terms.settings);
  TRY(CheckRoom(sequence.ledger));

  // No agent needs more than a reserve and a batch at once, so a faulty one cannot take the sequence.
  const std::int64_t wanted = std::min({ids, remaining / kReserveShareDivisor + kMaxBatch, remaining});
  const std::int64_t block_size = range->BlockSizeAt(sequence.leased_through);
  const std::int64_t to_whole_blocks = (block_size - wanted % block_size) % block_size;
  const std::int64_t count = wanted + std::min(to_whole_blocks, remaining - wanted);

  const std::int64_t first = *range->FirstAbove(sequence.leased_through);
  const std::int64_t last = first + (count - 1) * range->step;
  sequence.leased_through = last;
  sequence.ledger.recent.push_back(Entry(applicant, first, last));
  KeepForRetries(sequence, applicant, {first, last});
  return BlockGrant{first, last};
}

Result<WorkerGrant> LeaseWorker(Worker& worker, WorkerGrant grant, WallTime free_by,
                                const Applicant& applicant) {
  if (worker.ceiling > free_by) return Fail(Code::kNoWorker, "worker ID {} is taken", grant.worker);
  TRY(CheckRoom(worker.ledger));
  // Start at the ceiling: the last holder may have used all below it.
  grant.from = std::max(grant.from, worker.ceiling);
  if (worker.holder) worker.ledger.recent.push_back(*worker.holder);
  worker.holder = Entry(applicant, UnixMillis(grant.from), 0);
  worker.token = grant.token;
  worker.request = applicant.request;
  SetCeiling(worker, grant.until);
  return grant;
}

Result<WorkerGrant> RenewWorker(Worker& worker, const WorkerHold& hold, WallTime until) {
  if (worker.token != hold.token) return LeaseLost(hold.worker);
  SetCeiling(worker, std::max(worker.ceiling, until));
  return WorkerGrant{hold.worker, hold.token, FromUnixMillis(worker.holder->first), worker.ceiling};
}

Result<void> ReleaseWorker(Worker& worker, const WorkerHold& hold, WallTime unused_from) {
  if (hold.token != worker.token) return LeaseLost(hold.worker);
  SetCeiling(worker, std::min(worker.ceiling, std::max(FromUnixMillis(worker.holder->first), unused_from)));
  worker.token.reset();
  return {};
}

bool IsLeasedFor(const Worker& worker, const Applicant& applicant) {
  return worker.token && applicant.request && worker.request == applicant.request;
}

// An agent that has run for a third of the reserve renews once more before it has run for half, and from
// then on it is promised a whole reserve.
bool MayBeShortened(Duration term, Duration reserve) {
  return term > kFirstWorkerTerm && term < kTermPerUptime * reserve / 3;
}

// An agent that dies locks its worker ID for up to a term. If every holder died now, and each replacement
// lived as long, then `free / taken` generations could follow before the pool ran out.
Duration ShortenTerm(Duration term, int free, int pool_size) {
  constexpr double kLeastTermPerUptime = 0.75;  // An agent of 0.1.0 renews after half its uptime.
  const double per_uptime = std::clamp<double>(static_cast<double>(free) / std::max(pool_size - free, 1),
                                               kLeastTermPerUptime, kTermPerUptime);
  return std::max(kFirstWorkerTerm, std::chrono::floor<Duration>(term * per_uptime / kTermPerUptime));
}

Failure LeaseLost(int worker) {
  return Fail(Code::kLeaseLost, "worker ID {} is no longer this agent's", worker);
}

}  // namespace idlease
