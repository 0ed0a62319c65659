#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "allocator/core/rollback/witness_state.h"

namespace idlease {

// Whether `found` lacks a write that `evidence` shows to have happened. Leases of a worker ID that end by
// `held_until` do not count, because a recovery lets nobody else have that worker ID before then.
bool WentBack(const Record& found, const Progress& evidence, WallTime held_until);

class WitnessDisk {
 public:
  virtual ~WitnessDisk() = default;

  // Makes the header and the `changed` records durable, all or none.
  virtual Result<void> Save(const WitnessState& state, const std::set<Key>& changed) = 0;
};

// One allocator's durable evidence of how far the store has come. It has the newest copy that the allocator
// has seen of the cluster's, each sequence's and each worker ID's record. It also has claims: the receipts
// that agents have shown of still newer ones. It never goes back, so a store that does is noticed.
class Witness {
 public:
  Witness(WitnessDisk& disk, WitnessState saved) : disk_(disk), state_(std::move(saved)) {}

  const WitnessState& state() const { return state_; }
  std::optional<Progress> FindClaim(const Key& key) const;

  // If a recovery has forgotten this sequence for want of any copy: how far a receipt shows it to have
  // leased.
  std::optional<std::int64_t> FindForgotten(const Key& key) const;

  // Whether the record is known to have existed.
  bool Expects(const Key& key) const;
  // What shows that `found` went back, if it did.
  std::optional<Progress> Contradicts(const Key& key, const Record& found) const;
  // Whether a receipt for `progress` tells anything new.
  bool IsNews(const Key& key, const Progress& progress) const;

  // Keeps `record`, and returns true, unless the copy is as new or something contradicts it.
  bool Note(const Key& key, const RecordPtr& record);
  void NoteClaim(const Key& key, const Progress& progress);
  void NoteHeartbeat(std::optional<std::int64_t> heartbeat);
  void ForgetOrigin();

  // Makes all that was noted durable.
  Result<void> Sync();
  const Result<void>& last_sync() const { return last_sync_; }

 private:
  // Null if there is no copy.
  RecordPtr Find(std::string_view key) const;
  // The `held_until` of WentBack, for a worker ID's record.
  WallTime HeldFor(const Key& key) const;
  // Whether a worker ID's lost record no longer matters, because a recovery has waited out its lease.
  bool IsWrittenOff(const Key& key, const Progress& progress) const;

  WitnessDisk& disk_;
  WitnessState state_;
  std::set<Key> changed_;
  bool header_changed_ = false;
  Result<void> last_sync_;
};

}  // namespace idlease
