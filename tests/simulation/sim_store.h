#pragma once

#include <map>
#include <vector>

#include "allocator/core/store/store.h"
#include "tests/simulation/timeline.h"

namespace idlease::sim {

class StoreSession;

// A store that fails as ZooKeeper can.
class SimStore {
 public:
  struct Node {
    std::int64_t written_at = 0;  // The number of the transaction.
    RecordPtr record;             // Null once it is removed.
    std::int64_t creation = 0;
    std::int64_t number = 0;
  };
  using Snapshot = std::map<Key, Node, std::less<>>;

  explicit SimStore(Timeline& timeline) : timeline_(timeline) {}

  void SetUp(bool up);
  Snapshot TakeSnapshot() const;
  // As after a restart from a copy of its files. An empty snapshot wipes it.
  void Restore(const Snapshot& snapshot);
  // Changes one record behind the allocators' backs. Null deletes it.
  void Put(const Key& key, RecordPtr record);
  RecordPtr Peek(const Key& key) const;

  // Applies the next write to `key`, and loses its reply.
  void LoseNextReply(Key key) { lose_reply_to_ = std::move(key); }

  // These see each write of an allocator's over a record, and each restore.
  std::function<void(const Key&, const Record& before, const Record& after)> on_write;
  Action on_restore;

  std::int64_t transactions() const { return transactions_; }
  std::int64_t calls() const { return calls_; }

 private:
  friend class StoreSession;

  // Null if the record was absent after that transaction.
  const Node* Find(const Key& key, std::int64_t as_of) const;

  Timeline& timeline_;
  bool up_ = true;
  std::uint64_t runs_ = 0;  // No call outlives a restart.
  std::int64_t transactions_ = 0;
  std::int64_t oldest_view_ = 0;
  std::int64_t calls_ = 0;
  Key lose_reply_to_;
  std::map<Key, std::vector<Node>, std::less<>> leases_;
  std::vector<StoreSession*> sessions_;
};

// One process's client of the store.
class StoreSession final : public Store {
 public:
  StoreSession(SimStore& store, Process& process);
  ~StoreSession() override;

  Result<StoreConnection> CurrentConnection() const override;
  Task<std::optional<Stored>> Read(Key key) override;
  Task<Written> Write(Key key, RecordPtr record, std::optional<Version> expected) override;
  Task<std::vector<std::string>> List(std::string_view directory) override;
  Task<> Remove(Key key) override;

  // Breaks the connection, and keeps it broken for `length`.
  void Cut(Micros length);

 private:
  // Runs `serve` at the server. It may run even if the call fails, and even after that.
  template <typename T, typename Serve>
  Task<T> Call(bool lose_reply, Serve serve);
  // Tells the process something, in order with all else on this connection.
  void Notify(Action action);
  void Reconnect();
  // The transaction that a read sees.
  static std::int64_t View(SimStore& store, std::int64_t& seen);

  SimStore& store_;
  Timeline& timeline_;
  Process& process_;
  std::uint64_t life_;
  StoreConnection connection_ = 0;  // As the process knows it.
  bool connected_ = false;
  struct Link {  // As it truly is.
    bool open = false;
    std::int64_t seen = 0;
  };
  std::shared_ptr<Link> link_ = std::make_shared<Link>();
  Micros cut_until_{};
  Micros last_request_{};
  Micros last_notice_{};
  std::map<std::uint64_t, Action> abandon_;  // For each open call.
  std::uint64_t calls_ = 0;
};

}  // namespace idlease::sim
