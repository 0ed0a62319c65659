#include "agent/core/link/cluster_check.h"

#include <algorithm>

namespace idlease {
namespace {

// One that is not leasing may only have yet to hear of a recovery.
bool Differ(const ClusterIdentity& a, const ClusterIdentity& b, bool both_serve) {
  return a.id != b.id || (both_serve && a.epoch() != b.epoch());
}

std::string Name(const ClusterIdentity& cluster, const ClusterIdentity& beside) {
  return cluster.id == beside.id ? fmt::format("{} at epoch {}", cluster.id, cluster.epoch()) : cluster.id;
}

}  // namespace

ClusterCheck::ClusterCheck(std::vector<std::string> addresses, std::size_t first) {
  for (std::string& address : addresses) allocators_.push_back({std::move(address)});
  allocators_.at(first).probe_at = kNever;
}

BootTime ClusterCheck::LeaseAt() const {
  if (chosen_ || allocators_.size() == 1) return {};
  if (first_answer_at_ == kNever || FindDisagreement().first != nullptr) return kNever;
  return first_answer_at_ + (std::ranges::all_of(allocators_, &Allocator::tried) ? 0ms : kProbeGrace);
}

Result<void> ClusterCheck::Note(std::size_t index, const Result<ExchangeReply>& reply, BootTime now) {
  Allocator& allocator = allocators_[index];
  allocator.tried = true;
  allocator.serving = reply && !reply->stopped;
  if (reply) {
    first_answer_at_ = std::min(first_answer_at_, now);
    if (allocator.cluster && reply->cluster && Differ(*allocator.cluster, *reply->cluster, true))
      ProbeAllSoon(now);
    allocator.cluster = reply->cluster;
  }
  const std::optional<Failure> alarm = Alarm();
  allocator.probe_at =
      allocators_.size() == 1 ? kNever : now + (reply && !alarm ? kProbeInterval : kProbeRetry);
  if (!alarm || !reply) return {};
  if (!chosen_) {
    ProbeAllSoon(now);
    return *alarm;
  }
  const std::optional<ClusterIdentity>& said = reply->cluster;
  const bool is_foreign = said && (said->id != chosen_->id || said->epoch() < chosen_->epoch());
  return is_foreign && allocator.serving ? Result<void>(*alarm) : Result<void>();
}

void ClusterCheck::Choose(const ClusterIdentity& cluster, BootTime now) {
  if (chosen_ && chosen_->epoch() != cluster.epoch()) {
    for (Allocator& allocator : allocators_) allocator.serving = false;  // What they said is out of date.
    ProbeAllSoon(now);
  }
  chosen_ = cluster;
}

void ClusterCheck::ProbeAllSoon(BootTime now) {
  for (Allocator& allocator : allocators_) {
    if (allocator.probe_at != kNever) allocator.probe_at = std::min(allocator.probe_at, now + kProbeRetry);
  }
}

BootTime ClusterCheck::ProbeAt() const {
  return std::ranges::min_element(allocators_, {}, &Allocator::probe_at)->probe_at;
}

std::optional<std::size_t> ClusterCheck::TakeDueProbe(BootTime now) {
  const auto due = std::ranges::min_element(allocators_, {}, &Allocator::probe_at);
  if (due->probe_at > now) return std::nullopt;
  due->probe_at = kNever;
  return due - allocators_.begin();
}

std::pair<const ClusterCheck::Allocator*, const ClusterCheck::Allocator*> ClusterCheck::FindDisagreement()
    const {
  for (const Allocator& one : allocators_) {
    if (!one.cluster) continue;
    if (chosen_ && Differ(*one.cluster, *chosen_, one.serving)) return {&one, nullptr};
    for (const Allocator& other : allocators_) {
      if (!chosen_ && other.cluster && Differ(*one.cluster, *other.cluster, one.serving && other.serving))
        return {&one, &other};
    }
  }
  return {};
}

std::optional<Failure> ClusterCheck::Alarm() const {
  const auto [one, other] = FindDisagreement();
  if (one == nullptr) return std::nullopt;
  if (other == nullptr) {
    return Fail(ErrorCode::kRefused,
                "the allocator {} is of the cluster {}, and this agent serves {}; correct its --allocator",
                one->address, Name(*one->cluster, *chosen_), Name(*chosen_, *one->cluster));
  }
  return Fail(ErrorCode::kRefused,
              "the allocators {} and {} are of different clusters, {} and {}, so this agent uses neither; "
              "correct its --allocator",
              one->address, other->address, Name(*one->cluster, *other->cluster),
              Name(*other->cluster, *one->cluster));
}

}  // namespace idlease
