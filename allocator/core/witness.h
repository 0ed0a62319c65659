#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "allocator/core/testimony.h"

namespace idlease {

// Whether `found` lacks a write that `evidence` shows to have happened. A recovery has made up for
// the worker grants that end by `held_until`.
bool WentBack(const Record& found, const Progress& evidence, WallTime held_until);

class WitnessDisk {
 public:
  virtual ~WitnessDisk() = default;

  // Makes the header and the `changed` records durable, all or none.
  virtual Result<void> Save(const Testimony& testimony, const std::set<Key>& changed) = 0;
};

// The newest copy that this allocator has seen of the cluster's, each sequence's and each worker ID's
// record, and the receipts that agents have shown of still newer ones. It never goes back, so a store that
// does is noticed.
class Witness {
 public:
  Witness(WitnessDisk& disk, Testimony saved)
      : disk_(disk), testimony_(std::move(saved)), sequences_(SequenceNames().size()) {}

  const Testimony& testimony() const { return testimony_; }
  // Null if there is no copy.
  RecordPtr Find(std::string_view key) const;
  std::vector<std::string> SequenceNames() const;
  void ForEachSequence(const std::function<void(const std::string& name, const Sequence&)>& visit) const;
  std::size_t CountSequences() const { return sequences_; }
  std::optional<Progress> FindClaim(const Key& key) const;

  // See the function of this name in record.h. There must be a copy of the sequence.
  WallTime HeldUntil(std::string_view sequence) const;

  // Whether the record is known to have existed.
  bool Expects(const Key& key) const;
  // What shows that `found` went back, if it did.
  std::optional<Progress> Contradicts(const Key& key, const Record& found) const;
  // Whether a receipt for `progress` tells anything new.
  bool IsNews(const Key& key, const Progress& progress) const;

  // Keeps `record` unless the copy is as new, or something contradicts it.
  void Note(const Key& key, const RecordPtr& record);
  void NoteClaim(const Key& key, const Progress& progress);
  void NoteBeat(std::optional<std::int64_t> beat);
  void ForgetOrigin();

  // Makes all that was noted durable.
  Result<void> Sync();
  const Result<void>& last_sync() const { return last_sync_; }

 private:
  // How far recoveries have made up for the grants of a worker ID's record.
  WallTime HeldFor(const Key& key) const;
  // Whether a recovery has made up for a worker grant whose record it did not find.
  bool IsWrittenOff(const Key& key, const Progress& progress) const;

  WitnessDisk& disk_;
  Testimony testimony_;
  std::size_t sequences_;
  std::set<Key> changed_;
  bool header_changed_ = false;
  Result<void> last_sync_;
};

}  // namespace idlease
