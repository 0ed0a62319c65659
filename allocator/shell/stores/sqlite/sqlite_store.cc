#include "allocator/shell/stores/sqlite/sqlite_store.h"

#include "allocator/core/store/record_format.h"
#include "allocator/shell/stores/sqlite/sqlite_file.h"
#include "common/io/host.h"

namespace idlease {
namespace {

class SqliteStore final : public Store {
 public:
  SqliteStore(EventLoop& loop, Path path)
      : loop_(loop), path_(std::move(path)), reopen_(loop, [this] { Open(); }) {
    Open();
  }

  Result<StoreConnection> CurrentConnection() const override { return connection_; }

  Task<std::optional<Stored>> Read(Key key) override {
    std::optional<Stored> stored;
    const SqliteFile::OnRow decode = [&](const SqliteFile::Row& row) {
      stored = {DecodeRecord(key, row.bytes), {.connection = connections_, .number = row.version}};
    };
    co_await Use(
        [&](SqliteFile& file) { return file.Run("SELECT * FROM entries WHERE key = ?", {key}, decode); });
    co_return stored;
  }

  Task<Written> Write(Key key, RecordPtr record, std::optional<Version> expected) override {
    const std::string bytes = co_await EncodeRecord(key, *record);
    const StoreConnection connection = co_await connection_;
    // A random version is never met again, not even in a file that was copied back.
    const Version version{.connection = connection, .number = static_cast<std::int64_t>(RandomSeed())};
    if (expected && expected->connection != connection) co_return Written();
    if (!expected && !file_ && !Exists(path_)) {
      file_ = co_await SqliteFile::Create(path_, [](SqliteFile&) { return Result<void>(); });
    }
    const int changed = co_await Use([&](SqliteFile& file) {
      if (!expected)
        return file.Run("INSERT OR IGNORE INTO entries VALUES (?, ?, ?)", {key, version.number, bytes});
      return file.Run("UPDATE entries SET version = ?, bytes = ? WHERE key = ? AND version = ?",
                      {version.number, bytes, key, expected->number});
    });
    co_return Written{changed == 1 ? WriteOutcome::kApplied : WriteOutcome::kConflict, version};
  }

  Task<std::vector<std::string>> List(std::string_view directory) override {
    std::vector<std::string> names;
    const SqliteFile::OnRow collect = [&](const SqliteFile::Row& row) {
      names.emplace_back(row.key.substr(directory.size() + 1));
    };
    co_await Use([&](SqliteFile& file) {
      // '0' is the character after '/'.
      return file.Run("SELECT key, 0, '' FROM entries WHERE key > ?1 || '/' AND key < ?1 || '0'", {directory},
                      collect);
    });
    co_return names;
  }

  Task<> Remove(Key key) override {
    co_await Use([&](SqliteFile& file) { return file.Run("DELETE FROM entries WHERE key = ?", {key}); });
  }

 private:
  using Statement = std::function<Result<int>(SqliteFile&)>;
  struct Job {
    Statement statement;
    std::optional<Result<int>> changed;
  };

  // Waits for a later turn of the loop. The statements that gather meanwhile share one transaction's syncs.
  Task<int> Use(Statement statement) {
    co_await connection_;
    const auto job = std::make_shared<Job>(Job{std::move(statement)});
    queue_.push_back(job);
    const Future<> turn;
    loop_.Post([turn] { turn.Set(); });
    co_await turn.Wait();
    if (!job->changed) RunQueue();
    co_return co_await *job->changed;
  }

  void RunQueue() {
    std::vector<std::shared_ptr<Job>> jobs;
    for (const std::weak_ptr<Job>& queued : std::exchange(queue_, {})) {
      if (const auto job = queued.lock()) jobs.push_back(job);
    }
    const Result<void> committed = Commit(jobs);
    if (committed) return;
    Disconnect(committed.error());
    for (const auto& job : jobs) job->changed = connection_.error();
  }

  Result<void> Commit(const std::vector<std::shared_ptr<Job>>& jobs) {
    if (file_ ? file_->WasReplaced() : Exists(path_))
      return Fail(ErrorCode::kUnavailable, "{} was replaced or removed; opening it again", path_.string());
    const auto run_all = [&]() -> Result<void> {
      for (const auto& job : jobs) job->changed = file_ ? TRY(job->statement(*file_)) : 0;
      return {};
    };
    return file_ ? file_->Transact(run_all) : run_all();
  }

  void Open() {
    if (Exists(path_)) {
      Result<SqliteFile> file = SqliteFile::Open(path_);
      if (!file) return Disconnect(file.error());
      file_ = *std::move(file);
    }
    connection_ = ++connections_;
    NotifyConnectionChange();
  }

  void Disconnect(const Failure& error) {
    file_.reset();
    const bool damaged = error.code == ErrorCode::kDamaged;
    connection_ = Fail(ErrorCode::kUnavailable, "{}{}", error.message,
                       damaged ? "; move it aside, then start the allocator and run `idlease recover`" : "");
    reopen_.RingBy(ReadBootClock() + kRecheckInterval);
    NotifyConnectionChange();
  }

  EventLoop& loop_;
  Path path_;
  Alarm reopen_;
  std::optional<SqliteFile> file_;
  std::vector<std::weak_ptr<Job>> queue_;  // A job ends with the task that waits for it.
  StoreConnection connections_ = 0;
  Result<StoreConnection> connection_ = connections_;
};

}  // namespace

Result<std::unique_ptr<Store>> OpenSqliteStore(EventLoop& loop, const Path& path) {
  auto store = std::make_unique<SqliteStore>(loop, path);
  TRY(store->CurrentConnection());
  return store;
}

}  // namespace idlease
