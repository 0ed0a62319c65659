#include "tests/simulation/sim_store.h"

#include "tests/simulation/bytes.h"

namespace idlease::sim {
namespace {

Failure Lost() { return {ErrorCode::kUnavailable, "cannot reach the store"}; }

}  // namespace

void SimStore::SetUp(bool up) {
  timeline_.Trace("the store is {}", up ? "up" : "down");
  up_ = up;
  if (up) return;
  ++runs_;
  for (StoreSession* session : sessions_) session->Cut(0us);
}

SimStore::Snapshot SimStore::TakeSnapshot() const {
  Snapshot snapshot;
  for (const auto& [key, nodes] : leases_) {
    if (nodes.back().record) snapshot[key] = nodes.back();
  }
  return snapshot;
}

void SimStore::Restore(const Snapshot& snapshot) {
  if (on_restore) on_restore();
  timeline_.Trace("the store goes back to a snapshot of {} records", snapshot.size());
  SetUp(false);
  leases_.clear();
  for (const auto& [key, node] : snapshot) leases_[key] = {node};
  oldest_view_ = transactions_;
  SetUp(true);
}

void SimStore::Put(const Key& key, RecordPtr record) {
  const Node* old = Find(key, transactions_);
  const Node node{++transactions_, ThroughBytes(timeline_, key, std::move(record)),
                  old ? old->creation : transactions_, old ? old->number + 1 : 0};
  if (!node.record) timeline_.Trace("the store removes {}", key);
  if (node.record) {
    const Progress progress = node.record->progress();
    timeline_.Trace("the store writes {}: epoch {}, revision {}, bound {}{}", key, progress.epoch,
                    progress.revision, progress.bound, node.record->freeze ? ", frozen" : "");
  }
  leases_[key].push_back(node);
}

RecordPtr SimStore::Peek(const Key& key) const {
  const Node* node = Find(key, transactions_);
  return node != nullptr ? node->record : nullptr;
}

const SimStore::Node* SimStore::Find(const Key& key, std::int64_t as_of) const {
  const auto nodes = leases_.find(key);
  if (nodes == leases_.end()) return nullptr;
  const auto later = std::ranges::upper_bound(nodes->second, as_of, {}, &Node::written_at);
  return later != nodes->second.begin() && std::prev(later)->record ? &*std::prev(later) : nullptr;
}

StoreSession::StoreSession(SimStore& store, Process& process)
    : store_(store), timeline_(store.timeline_), process_(process), life_(process.life()) {
  store_.sessions_.push_back(this);
  process_.After(1ms, [this] { Reconnect(); });
}

StoreSession::~StoreSession() { std::erase(store_.sessions_, this); }

Result<StoreConnection> StoreSession::CurrentConnection() const {
  if (connected_) return connection_;
  return Lost();
}

void StoreSession::Cut(Micros length) {
  cut_until_ = timeline_.now() + length;
  if (!std::exchange(link_->open, false)) return;
  Notify([this] {
    connected_ = false;
    NotifyConnectionChange();
    for (const auto& [call, abandon] : std::exchange(abandon_, {})) abandon();
    process_.After(timeline_.Between(1ms, 300ms), [this] { Reconnect(); });
  });
}

void StoreSession::Reconnect() {
  if (!store_.up_ || timeline_.now() < cut_until_) return process_.After(200ms, [this] { Reconnect(); });
  link_ = std::make_shared<Link>(Link{.open = true});
  connected_ = true;
  ++connection_;
  timeline_.Trace("{} connects to the store", process_.name());
  NotifyConnectionChange();
}

void StoreSession::Notify(Action action) {
  last_notice_ = std::max(last_notice_, timeline_.now() + timeline_.Between(100us, 2ms));
  timeline_.After(last_notice_ - timeline_.now(),
                  [&process = process_, life = life_, action = std::move(action)]() mutable {
                    process.Deliver(life, std::move(action));
                  });
}

template <typename T, typename Serve>
Task<T> StoreSession::Call(bool lose_reply, Serve serve) {
  const Future<T> reply;
  if (!connected_) reply.Set(Lost());
  if (!connected_ || process_.MaybeCrash()) return reply.Wait();
  ++store_.calls_;
  const std::uint64_t call = ++calls_;
  abandon_[call] = [reply] { reply.Set(Lost()); };
  if (!link_->open) return reply.Wait();

  last_request_ = std::max(last_request_, timeline_.now() + timeline_.Between(100us, 2ms));
  Micros delay = last_request_ - timeline_.now();
  if (timeline_.Happens(timeline_.faults.store_failure)) {
    timeline_.Trace("{} loses its connection during a call", process_.name());
    Cut(0us);
    if (timeline_.Happens(400)) return reply.Wait();
    if (timeline_.Happens(300)) delay += timeline_.Between(0s, 4s);
  }
  timeline_.After(
      delay, [=, this, &store = store_, &process = process_, life = life_, link = link_, run = store_.runs_] {
        if (store.runs_ != run) return;
        Result<T> value = serve(store, link->seen);
        if (process.life() != life || !link->open) return;
        if (lose_reply) return Cut(0us);
        Notify([this, call, reply, value = std::move(value)]() mutable {
          abandon_.erase(call);
          if (!process_.MaybeCrash()) reply.Set(std::move(value));
        });
      });
  return reply.Wait();
}

std::int64_t StoreSession::View(SimStore& store, std::int64_t& seen) {
  Timeline& timeline = store.timeline_;
  const std::int64_t lag = timeline.Happens(timeline.faults.stale_read) ? timeline.random.Between(1, 40) : 0;
  return seen = std::max({seen, store.transactions_ - lag, store.oldest_view_});
}

Task<std::optional<Stored>> StoreSession::Read(Key key) {
  return Call<std::optional<Stored>>(false, [key, connection = connection_](SimStore& store,
                                                                            std::int64_t& seen) {
    const SimStore::Node* node = store.Find(key, View(store, seen));
    return node != nullptr ? std::optional(Stored{node->record, {connection, node->creation, node->number}})
                           : std::nullopt;
  });
}

Task<Written> StoreSession::Write(Key key, RecordPtr record, std::optional<Version> expected) {
  const bool lose_reply = store_.lose_reply_to_ == key;
  if (lose_reply) store_.lose_reply_to_.clear();
  return Call<Written>(
      lose_reply, [=, connection = connection_](SimStore& store, std::int64_t& seen) -> Result<Written> {
        const SimStore::Node* node = store.Find(key, seen = store.transactions_);
        const bool matches = expected ? node != nullptr && expected->connection == connection &&
                                            expected->number == node->number
                                      : node == nullptr;
        if (!matches) return Written();
        if (node != nullptr && store.on_write) store.on_write(key, *node->record, *record);
        store.Put(key, record);
        node = store.Find(key, seen = store.transactions_);
        // ZooKeeper compares the number alone, and shows only afterwards that the record was another.
        if (expected && expected->creation != node->creation)
          return Fail(ErrorCode::kUnavailable, "{} was deleted and created again during a write", key);
        return Written{WriteOutcome::kApplied, {connection, node->creation, node->number}};
      });
}

Task<std::vector<std::string>> StoreSession::List(std::string_view directory) {
  return Call<std::vector<std::string>>(
      false, [prefix = std::string(directory) + '/'](SimStore& store, std::int64_t& seen) {
        const std::int64_t view = View(store, seen);
        std::vector<std::string> names;
        for (auto it = store.leases_.lower_bound(prefix);
             it != store.leases_.end() && it->first.starts_with(prefix); ++it) {
          if (store.Find(it->first, view) != nullptr) names.push_back(it->first.substr(prefix.size()));
        }
        return names;
      });
}

Task<> StoreSession::Remove(Key key) {
  Task<bool> removal = Call<bool>(false, [key](SimStore& store, std::int64_t& seen) {
    store.Put(key, nullptr);
    seen = store.transactions_;
    return true;
  });
  co_await std::move(removal);
}

}  // namespace idlease::sim
