#include "allocator/core/rollback/recovery_plan.h"

#include <algorithm>

#include "allocator/core/rollback/hold_back.h"
#include "allocator/core/rollback/suspects.h"
#include "allocator/core/rollback/witness.h"
#include "common/base/text.h"

namespace idlease {
namespace {

void MergeCluster(Cluster& cluster, const Cluster& other, bool same_epoch) {
  cluster.heartbeat = std::max(cluster.heartbeat, other.heartbeat);
  cluster.changes = std::max(cluster.changes, other.changes);
  if (!same_epoch) return;  // The recovery between them accounted for the earlier members and holds.
  cluster.workers_from = std::max(cluster.workers_from, other.workers_from);
  for (const Member& member : other.members) {
    if (!cluster.HasMember(member.id) && !std::ranges::contains(cluster.retired, member.id))
      cluster.members.push_back(member);
  }
}

class Planner {
 public:
  Planner(const StoreContents& store, const std::vector<WitnessState>& witnesses, WallTime now)
      : store_(store), witnesses_(witnesses), now_(now) {}

  Result<Repair> Plan(const Margins& margins) && {
    for (const WitnessState& witness : witnesses_) TRY(Gather(witness.records));
    TRY(Gather(store_.records));
    TRY(CheckNoRestoreIsOpen(LastToKnowOfRestores()));
    repair_.restore = LastToKnowOfRestores().restore;
    for (const WitnessState& witness : witnesses_) {
      for (const auto& [key, claim] : witness.header.claims) WeighClaim(key, claim);
    }
    FindEvidence();
    FindSuspects();
    TRY(FindMissingWitnesses(margins.moved));
    MatchWorkersToListings();
    // By the time, so that it passes any that were lost, and no copy of the cluster has the same.
    repair_.epoch = std::max(repair_.epoch, UnixMillis(now_));
    // An agent that counted changes which were lost must not seem to have obeyed the next ones.
    if (!plan_.doubts.empty()) TheCluster().changes = std::max(TheCluster().changes, repair_.epoch);
    TRY(MoveCounters(margins));
    TRY(HoldBackWorkers(margins));
    plan_.needed = !plan_.evidence.empty();
    return std::move(repair_);
  }

 private:
  Cluster& TheCluster() { return records_.at(kClusterKey).As<Cluster>(); }

  // The store's word counts first, so that running a restore again overrules a witness of the one that
  // failed.
  const Cluster& LastToKnowOfRestores() {
    const auto stored = store_.records.find(kClusterKey);
    const bool knows = stored != store_.records.end() && stored->second->As<Cluster>().restore;
    return knows ? stored->second->As<Cluster>() : TheCluster();
  }

  // Null if no copy is left of the sequence that `key` belongs to.
  Sequence* FindSequence(const Key& key) {
    const auto found = records_.find(KeyOf<Sequence>(SequenceOf(key)));
    return found == records_.end() ? nullptr : &found->second.As<Sequence>();
  }

  WallTime HeldFor(const Key& key) {
    const Sequence* sequence = IsKeyOf<Worker>(key) ? FindSequence(key) : nullptr;
    return sequence != nullptr ? HeldUntil(TheCluster(), *sequence) : kEndOfTime;
  }

  void Obstruct(const Failure& obstacle) {
    plan_.obstacle = plan_.obstacle
                         ? Fail(obstacle.code, "{}.\nAlso, {}", plan_.obstacle->message, obstacle.message)
                         : obstacle;
  }

  Result<void> Gather(const RecordMap& copies) {
    for (const auto& [key, copy] : copies) {
      if (!records_.empty() && copy->cluster != records_.begin()->second.cluster) {
        return Fail(ErrorCode::kRefused,
                    "{} is of cluster {}, not {}: these allocators and this store do not belong together",
                    key, copy->cluster, records_.begin()->second.cluster);
      }
      if (copy->IsSealed()) {
        return Fail(ErrorCode::kRefused,
                    "a final backup froze this cluster for good; restore that backup into a new one");
      }
      repair_.epoch = std::max(repair_.epoch, copy->epoch + 1);
      const auto [known, is_first] = records_.try_emplace(key, *copy);
      if (!is_first) known->second = Merge(known->second, *copy);
    }
    return {};
  }

  // A receipt that is ahead of every copy shows that the witnesses missed a lease, and so perhaps others.
  void WeighClaim(const Key& key, const Progress& claim) {
    repair_.epoch = std::max(repair_.epoch, claim.epoch + 1);
    const auto known = records_.find(key);
    // An earlier recovery has waited that worker lease out, or has forgotten that sequence.
    const bool written_off =
        claim.epoch < records_.at(kClusterKey).epoch &&
        (IsKeyOf<Worker>(key) ? claim.bound <= UnixMillis(HeldFor(key)) : !store_.sequences.contains(key));
    const bool unwitnessed =
        known == records_.end() ? !written_off : WentBack(known->second, claim, HeldFor(key));
    if (known != records_.end()) known->second.RaiseBound(claim.bound);
    if (!unwitnessed) return;
    if (key != kClusterKey && FindSequence(key) == nullptr) {
      lost_.insert(KeyOf<Sequence>(SequenceOf(key)));
    } else if (known == records_.end()) {
      RemakeWorker(key).RaiseBound(claim.bound);
    }
    const std::string finding =
        fmt::format("an agent has a receipt for revision {} of {}", claim.revision, key);
    plan_.evidence.push_back(finding);
    plan_.doubts.push_back(finding + ", which no witness saw");
  }

  Record& RemakeWorker(const Key& key) {
    const Record blank{.cluster = records_.at(kClusterKey).cluster,
                       .body = Worker{.ledger = {.page_size = kRemadePageSize}}};
    return records_.try_emplace(key, blank).first->second;
  }

  void FindEvidence() {
    for (const auto& [key, record] : records_) {
      const auto stored = store_.records.find(key);
      if (stored == store_.records.end()) {
        if (!store_.damaged.contains(key)) plan_.evidence.push_back(fmt::format("{} is missing", key));
      } else if (WentBack(*stored->second, record.progress(), HeldFor(key))) {
        plan_.evidence.push_back(
            fmt::format("{} is older in the store than a witness or an agent has seen it", key));
      }
    }
    for (const Key& key : store_.damaged) plan_.evidence.push_back(fmt::format("{} is damaged", key));
    for (const Key& key : store_.sequences) {
      if (!records_.contains(key)) lost_.insert(key);
    }
    for (const Key& key : lost_) {
      plan_.evidence.push_back(fmt::format("no copy of {} is left", key));
      plan_.lost.push_back(SequenceOf(key));
      if (store_.damaged.contains(key)) {
        Obstruct(Fail(ErrorCode::kRefused,
                      "{} is damaged, and no witness here has a copy. Add an --allocator that has, "
                      "restore a backup, or note its counter and delete it by hand",
                      key));
      }
    }
    if (const auto stored = store_.records.find(kClusterKey); stored != store_.records.end()) {
      if (const auto& freeze = stored->second->freeze)
        plan_.evidence.insert(plan_.evidence.begin(), freeze->reason);
      // One recovery's last write can land late, and unfreeze the store under another that is then cut short.
      const auto is_ahead = [&](const auto& other) { return other.second->epoch > stored->second->epoch; };
      if (std::ranges::any_of(store_.records, is_ahead))
        plan_.evidence.emplace_back("a recovery has not ended");
    }
  }

  // A store that leased anything twice had lost leases that no witness objected to, and so perhaps others.
  void FindSuspects() {
    const std::int64_t epoch = records_.at(kClusterKey).epoch;
    for (auto [key, finding] : store_.findings) {
      finding.suspect.found_at = now_;
      finding.suspect.epoch = epoch;
      Sequence* sequence = FindSequence(key);
      if (sequence != nullptr && !finding.IsKnownTo(*sequence)) sequence->AddSuspect(finding.suspect);
    }
    for (const auto& [key, record] : records_) {
      if (!IsKeyOf<Sequence>(key)) continue;
      for (const Suspect& suspect : record.As<Sequence>().suspects) {
        if (suspect.cause != SuspectCause::kRollback || suspect.epoch < epoch) continue;
        plan_.suspects.push_back(DescribeSuspect(SequenceOf(key), record.As<Sequence>(), suspect));
        plan_.evidence.push_back(fmt::format("{} was leased from after the store went back", key));
        plan_.doubts.push_back(plan_.evidence.back());
      }
    }
  }

  Result<void> FindMissingWitnesses(bool moved) {
    std::set<std::string> here;
    std::set<std::string> originals;  // Of the state directories that are copies.
    for (const WitnessState& witness : witnesses_) {
      const std::optional<CopyOrigin>& origin = witness.header.copied_from;
      if (!here.insert(witness.header.allocator).second || !origin) continue;
      if (moved && origin->put_back) {
        return Fail(
            ErrorCode::kRefused,
            "--moved does not apply: the state directory of allocator {} was put back over a newer one",
            origin->allocator);
      }
      originals.insert(origin->allocator);
      if (!moved) {
        plan_.doubts.push_back(fmt::format(
            "the state directory of allocator {} is a copy, and the original may have leased more",
            origin->allocator));
      }
    }
    std::erase_if(TheCluster().members, [&](const Member& member) {
      if (here.contains(member.id)) return false;
      if (!originals.contains(member.id)) {
        plan_.doubts.push_back(
            fmt::format("the witness of allocator {} (last at {}) is not here", member.id, member.address));
      }
      return true;
    });
    return {};
  }

  // Gives every record a listing, and every listing a record of its incarnation. A record that no witness has
  // saw no lease, or is in doubt.
  void MatchWorkersToListings() {
    for (const auto& [key, record] : records_) {
      Sequence* sequence = IsKeyOf<Worker>(key) ? FindSequence(key) : nullptr;
      if (sequence != nullptr && sequence->terms.settings.snowflake() != nullptr)
        sequence->AddListing({SlotOf(key), record.As<Worker>().incarnation});
    }
    for (auto& [key, record] : records_) {
      if (!IsKeyOf<Sequence>(key)) continue;
      for (const WorkerListing& listing : record.As<Sequence>().workers) {
        const Key worker_key = WorkerKey(SequenceOf(key), listing.slot);
        if (std::exchange(RemakeWorker(worker_key).As<Worker>().incarnation, listing.incarnation) !=
            listing.incarnation)
          plan_.evidence.push_back(fmt::format("{} was lost", worker_key));
      }
    }
  }

  Result<void> HoldBackWorkers(const Margins& margins) {
    TRY(CheckHoldBacks(margins, [this](const Key& key) { return FindSequence(key); }));
    std::vector<std::string> without_hold_back;
    Duration reserve = 0ms;
    WallTime latest;
    for (auto& [key, record] : records_) {
      auto* sequence = std::get_if<Sequence>(&record.body);
      if (sequence == nullptr || sequence->terms.settings.snowflake() == nullptr) continue;
      const bool retired = sequence->terms.state == SequenceState::kRetired;
      const std::optional<WallTime> hold_back_end = HoldBackEnd(margins, SequenceOf(key), now_);
      if (!hold_back_end && !retired && !plan_.doubts.empty()) {
        without_hold_back.push_back(SequenceOf(key));
        reserve = std::max(reserve, sequence->terms.settings.reserve);
      }
      const WallTime until = hold_back_end.value_or(HeldUntil(TheCluster(), *sequence));
      sequence->workers_from = until;
      latest = std::max(latest, until);
      if (until <= now_ || retired) continue;
      plan_.holds.push_back({SequenceOf(key), until});
      plan_.snowflake_resumes_at = std::max(plan_.snowflake_resumes_at.value_or(until), until);
    }
    TheCluster().workers_from = latest;
    if (!without_hold_back.empty()) Obstruct(AskForHoldBack(std::move(without_hold_back), reserve));
    return {};
  }

  Result<void> MoveCounters(const Margins& margins) {
    if (margins.margin.value_or(0) < 0) return Fail(ErrorCode::kInvalid, "--margin is negative");
    std::map<Key, std::int64_t> floors;
    for (const auto& [name, floor] : margins.floors) {
      const auto record = records_.find(KeyOf<Sequence>(name));
      if (record == records_.end() || record->second.As<Sequence>().terms.settings.counter() == nullptr ||
          floor < 0) {
        return Fail(ErrorCode::kInvalid,
                    "--floor needs a range or code sequence and a number from 0 up, not {}={}", Quote(name),
                    floor);
      }
      floors[record->first] = std::max(floors[record->first], floor);
    }
    std::vector<std::string> unbounded;
    for (auto& [key, record] : records_) {
      auto* sequence = std::get_if<Sequence>(&record.body);
      const CounterSettings* counter = sequence != nullptr ? sequence->terms.settings.counter() : nullptr;
      if (counter == nullptr) continue;
      const bool had_ids = counter->FirstAbove(sequence->leased_through).has_value();
      if (floors.contains(key)) {
        CheckFloorSkips(key, record, floors[key]);
        record.RaiseBound(floors[key] - 1);
      } else if (sequence->terms.state != SequenceState::kRetired) {
        if (margins.margin) record.RaiseBound(Skip(*counter, sequence->leased_through, *margins.margin));
        if (!margins.margin && !plan_.doubts.empty()) unbounded.push_back(SequenceOf(key));
      }
      // Agents drop what is below a floor. Their blocks may be among those that were leased twice.
      if (!plan_.doubts.empty())
        sequence->terms.floor = std::min(sequence->leased_through, kInt64Max - 1) + 1;
      CounterMove move{.sequence = SequenceOf(key),
                       .recovered = sequence->leased_through,
                       .exhausts = had_ids && !counter->FirstAbove(sequence->leased_through)};
      if (store_.records.contains(key)) move.stored = store_.records.at(key)->progress().bound;
      if (move.stored != move.recovered || floors.contains(key)) plan_.counters.push_back(std::move(move));
    }
    if (!unbounded.empty()) {
      Obstruct(
          Fail(ErrorCode::kRefused,
               "{} may have leased IDs that no witness here saw. Add an --allocator for any witness that is "
               "left, or give --margin N (more IDs than can have been leased since) or --floor NAME=N",
               Join(FirstFew(std::move(unbounded)), ", ")));
    }
    return {};
  }

  // A floor takes the place of the margin, so one that skips nothing would repeat whatever is in doubt.
  void CheckFloorSkips(const Key& key, const Record& record, std::int64_t floor) {
    const std::int64_t leased_through = record.As<Sequence>().leased_through;
    // A recovery that was cut short may have set this very floor.
    const bool is_rerun = record.epoch > records_.at(kClusterKey).epoch && floor - 1 == leased_through;
    if (plan_.doubts.empty() || floor - 1 > leased_through || is_rerun) return;
    Obstruct(Fail(
        ErrorCode::kRefused,
        "--floor {0}={1} would skip nothing, since {0} is known to have leased up to {2} already. Give a "
        "floor above all that it can have leased since",
        SequenceOf(key), floor, leased_through));
  }

  // The counter after `ids` more. It may pass the maximum, since a raise of that may be what was lost.
  static std::int64_t Skip(const CounterSettings& counter, std::int64_t bound, std::int64_t ids) {
    return ids > (kInt64Max - std::max<std::int64_t>(bound, 0)) / counter.step ? kInt64Max
                                                                               : bound + ids * counter.step;
  }

  static constexpr int kRemadePageSize = 16;

  const StoreContents& store_;
  const std::vector<WitnessState>& witnesses_;
  WallTime now_;
  Repair repair_;
  RecoveryPlan& plan_ = repair_.plan;
  std::map<Key, Record>& records_ = repair_.records;
  std::set<Key> lost_;
};

}  // namespace

Record Merge(const Record& a, const Record& b) {
  const bool b_is_later = std::tie(b.epoch, b.revision) > std::tie(a.epoch, a.revision);
  Record merged = b_is_later ? b : a;
  const Record& other = b_is_later ? a : b;
  merged.RaiseBound(other.progress().bound);
  if (auto* cluster = std::get_if<Cluster>(&merged.body))
    MergeCluster(*cluster, other.As<Cluster>(), a.epoch == b.epoch);
  auto* sequence = std::get_if<Sequence>(&merged.body);
  if (sequence == nullptr || sequence->terms.settings.kind() != other.As<Sequence>().terms.settings.kind())
    return merged;
  for (const WorkerListing& listing : other.As<Sequence>().workers) sequence->AddListing(listing);
  for (const Suspect& suspect : other.As<Sequence>().suspects) sequence->AddSuspect(suspect);
  sequence->terms.floor = std::max(sequence->terms.floor, other.As<Sequence>().terms.floor);
  return merged;
}

Result<void> CheckNoRestoreIsOpen(const Cluster& cluster) {
  if (!cluster.restore || cluster.restore->ended) return {};
  return Fail(
      ErrorCode::kRefused,
      "a restore has begun and has not ended, so the store may hold only a part of the backup; if none "
      "is running, run `idlease restore` again, with any backup of the cluster {}",
      cluster.restore->source);
}

Result<Repair> PlanRepair(const StoreContents& store, const std::vector<WitnessState>& witnesses,
                          const Margins& margins, WallTime now) {
  return Planner(store, witnesses, now).Plan(margins);
}

Record ApplyPlan(const Record& planned, const RecordPtr& present, std::int64_t epoch) {
  Record record = present ? Merge(planned, *present) : planned;
  record.epoch = std::max(record.epoch, epoch);
  ++record.revision;
  record.freeze.reset();
  // Only another recovery can have set a hold that this one has not weighed.
  const bool overtaken = present && present->epoch > planned.epoch;
  if (auto* cluster = std::get_if<Cluster>(&record.body)) {
    cluster->restore.reset();
    cluster->workers_from =
        std::max(planned.As<Cluster>().workers_from, overtaken ? cluster->workers_from : WallTime());
  }
  if (auto* sequence = std::get_if<Sequence>(&record.body)) {
    sequence->terms.version.epoch = record.epoch;
    sequence->workers_from = std::max(planned.As<Sequence>().workers_from,
                                      overtaken ? present->As<Sequence>().workers_from : std::nullopt);
    // One that was found since the plan must be found again, to stop leasing until it too is dealt with.
    if (!overtaken) sequence->suspects = planned.As<Sequence>().suspects;
  }
  if (auto* worker = std::get_if<Worker>(&record.body)) {
    worker->incarnation = planned.As<Worker>().incarnation;
    worker->fencing_token.reset();
  }
  return record;
}

}  // namespace idlease
