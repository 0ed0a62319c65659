#include "allocator/core/rollback/other_clusters.h"

#include <algorithm>

#include "allocator/core/leasing/sequence_rules.h"
#include "allocator/core/rollback/receipts.h"

namespace idlease {
namespace {

// An agent that has been served only by 0.1.0 does not know its cluster, but its receipts show it.
bool IsOf(const Cluster& cluster, const ClusterIdentity& identity, const Exchange& exchange) {
  if (exchange.cluster) return exchange.cluster->id == identity.id;
  const std::vector<const Receipt*> receipts = ReceiptsIn(exchange);
  return receipts.empty() ||
         std::ranges::any_of(receipts, [&](const Receipt* receipt) { return IsGenuine(cluster, *receipt); });
}

// All that the sequence has leased so far.
std::optional<Suspect> LeasedSoFar(const Sequence& sequence, WallTime now) {
  Suspect suspect{SuspectCause::kOtherCluster, now};
  sequence.terms.settings.ByResource(
      [&](const CounterSettings& counter) {
        suspect.first = counter.start;
        suspect.last = sequence.leased_through;
      },
      [&](const SnowflakeSettings&) {
        suspect.first = UnixMillis(sequence.created_at);
        suspect.last = sequence.workers.empty() ? -1 : UnixMillis(now + kStaleAfter);
      });
  return suspect.first <= suspect.last ? std::optional(suspect) : std::nullopt;
}

}  // namespace

Result<void> OtherClusters::CheckAgent(const Exchange& exchange, const ClusterIdentity& own,
                                       const TokenInfo& token) {
  if (IsOf(context_.KnownCluster()->As<Cluster>(), own, exchange)) return {};
  if (!AreNamesakesCurrent()) namesakes_.clear();
  own_key_ = context_.KnownCluster()->As<Cluster>().receipt_key;
  last_refused_ = exchange.agent.name;
  refused_at_ = context_.Clocks().boot;
  for (const Receipt* receipt :
       IsOlder(exchange, own) ? ReceiptsIn(exchange) : std::vector<const Receipt*>()) {
    const std::string name = SequenceOf(receipt->record);
    if (!CheckSequenceName(name) || !token.Covers(name) || namesakes_.size() >= kMaxSequences) continue;
    const bool snowflake = IsKeyOf<Worker>(receipt->record);
    const std::int64_t bound =
        std::clamp<std::int64_t>(receipt->progress.bound, 0, snowflake ? UnixMillis(kEndOfTime) : kInt64Max);
    Namesake& namesake = namesakes_[name];
    if (namesake.snowflake != snowflake || namesake.bound <= bound)
      namesake = {exchange.agent.name, snowflake, bound};
  }
  return Fail(
      ErrorCode::kRefused,
      "the allocator {} is of the cluster {}, and this agent has leases from another; correct the agent's "
      "--allocator, or restart the agent if its cluster is gone for good",
      context_.config.address, own.id);
}

bool OtherClusters::IsOlder(const Exchange& exchange, const ClusterIdentity& own) const {
  if (!own.founded_at || context_.Clocks().wall - *own.founded_at >= kYoungCluster) return false;
  return !exchange.cluster || exchange.cluster->founded_at < own.founded_at;
}

// A restore may since have made this cluster the very one that those agents serve.
bool OtherClusters::AreNamesakesCurrent() const {
  return own_key_ == context_.KnownCluster()->As<Cluster>().receipt_key;
}

Result<void> OtherClusters::Check(const std::string& name, const Sequence& sequence) const {
  const auto namesake = namesakes_.find(name);
  if (namesake == namesakes_.end() || !AreNamesakesCurrent()) return {};
  return CheckApart(name, sequence, namesake->second, context_.Clocks().wall);
}

Task<> OtherClusters::PauseNamesakes() {
  std::vector<std::pair<std::string, Namesake>> due;
  for (const auto& [name, namesake] : namesakes_) {
    const RecordPtr copy = context_.cache.Find(KeyOf<Sequence>(name));
    if (!copy) continue;
    const Sequence& sequence = copy->As<Sequence>();
    const bool is_noted = sequence.namesake && sequence.namesake->bound >= namesake.bound;
    if (sequence.terms.state != SequenceState::kRetired && !is_noted && !Check(name, sequence))
      due.emplace_back(name, namesake);
  }
  for (const auto& [name, namesake] : due) co_await Pause(name, namesake);
}

Task<> OtherClusters::Pause(std::string name, Namesake namesake) {
  const Author author{"allocator", context_.Clocks().wall};
  const ChangeSequence pause{.name = name, .state = SequenceState::kPaused};
  co_await context_.checked_store.Update(KeyOf<Sequence>(name), [&](Record& record) -> Result<void> {
    Sequence& sequence = record.As<Sequence>();
    if (CheckApart(name, sequence, namesake, author.now)) return {};
    TRY(ApplyChange(sequence, pause, author));
    sequence.namesake = namesake;
    sequence.terms.namesake = true;
    if (const std::optional<Suspect> suspect = LeasedSoFar(sequence, author.now))
      sequence.AddSuspect(*suspect);
    return {};
  });
  co_await context_.change_feed.Announce(name);
}

std::vector<Problem> OtherClusters::Problems() const {
  if (!refused_at_ || !AreNamesakesCurrent() || context_.Clocks().boot - *refused_at_ >= kStaleAfter)
    return {};
  return {Diagnose(
      "other_cluster", last_refused_,
      fmt::format("this agent has leases from another cluster, so the allocator {} refuses it. Correct the "
                  "agent's --allocator, or see \"A lost cluster\" in docs/runbooks.md",
                  context_.config.address))};
}

}  // namespace idlease
