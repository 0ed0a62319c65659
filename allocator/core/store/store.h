#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "allocator/core/async/task.h"
#include "allocator/core/store/record.h"

namespace idlease {

// Numbers a store's connections. Anything may have happened to the store between two of them.
using StoreConnection = std::uint64_t;

// What a compare-and-set compares. Only the store looks inside.
struct Version {
  StoreConnection connection = 0;
  std::int64_t creation = 0;  // Tells a record from a deleted one of the same key.
  std::int64_t number = 0;
};

struct Stored {
  Result<RecordPtr> record;  // Or why its bytes cannot be read.
  Version version;
};

// A write that fails has the third outcome: unknown. It may have been applied, or may be yet.
enum class WriteOutcome { kApplied, kConflict };

struct Written {
  WriteOutcome outcome = WriteOutcome::kConflict;
  Version version;  // If it was applied.
};

// A durable map with compare-and-set. Every call ends within kStoreTimeout, and fails if the connection
// changed meanwhile. A read may be stale, though never older than an earlier call on the same connection.
class Store {
 public:
  virtual ~Store() = default;

  // The present connection, or why there is none.
  virtual Result<StoreConnection> CurrentConnection() const = 0;

  virtual Task<std::optional<Stored>> Read(Key key) = 0;
  // Replaces the record if it is still at `expected`; without one, creates it if it is absent.
  virtual Task<Written> Write(Key key, RecordPtr record, std::optional<Version> expected) = 0;
  // The names of the records directly inside `directory`, in any order.
  virtual Task<std::vector<std::string>> List(std::string_view directory) = 0;
  // Succeeds if the record is absent.
  virtual Task<> Remove(Key key) = 0;

  // `action` is called whenever a connection begins or ends.
  void OnConnectionChange(std::function<void()> action) { on_change_ = std::move(action); }

 protected:
  void NotifyConnectionChange() const {
    if (on_change_) on_change_();
  }

 private:
  std::function<void()> on_change_;
};

// Null if the record is absent.
Task<RecordPtr> ReadRecord(Store& store, Key key);

// Takes the present record (null if absent) and returns its replacement, or null to leave it.
using Revise = std::function<Result<RecordPtr>(const Result<RecordPtr>& present)>;

// Reads and compare-and-sets until that succeeds, and returns the record as it then stands. It consults no
// witness and no gate, so it is for freezes, repairs and notes. Leases go through CheckedStore::Update.
Task<RecordPtr> Rewrite(Store& store, Key key, Revise revise);

// Writes `record` whatever is there, or only if nothing readable is.
Task<> Overwrite(Store& store, Key key, RecordPtr record);
Task<> WriteIfAbsent(Store& store, Key key, RecordPtr record);

// Rewrites the cluster's record as it is, and returns it. Only a write proves that the reads which follow on
// this connection do not come from a replica that has fallen behind.
Task<RecordPtr> ProveFresh(Store& store);

Failure Contended(const Key& key);

}  // namespace idlease
