#include "allocator/shell/state_directory.h"

#include "allocator/core/store/record_format.h"
#include "common/io/host.h"

namespace idlease {
namespace {

// No record has these keys.
constexpr std::string_view kHeaderKey = ".header";
constexpr std::string_view kStoreKey = ".store";

std::string NewAllocatorId() { return RandomSecret().substr(0, 16); }

}  // namespace

Result<std::unique_ptr<StateDirectory>> StateDirectory::Open(const Path& path, const StoreBackend& store) {
  TRY(MakeDirectory(path, std::filesystem::perms::owner_all));
  Result<Descriptor> lock = LockFile(path / kLockFile);
  if (lock.Is(ErrorCode::kRefused)) {
    return Fail(ErrorCode::kRefused, "another allocator is using {}; give each its own --state-dir",
                path.string());
  }
  auto directory = std::make_unique<StateDirectory>();
  directory->lock_ = TRY(std::move(lock));
  directory->path_ = path / kWitnessFile;
  directory->store_ = store.Address();
  directory->saved_.header.allocator = NewAllocatorId();
  if (!Exists(directory->path_)) {
    directory->marker_ = TRY(Marker::Find(path, std::nullopt, 0));
    return directory;
  }

  const Result<void> loaded = directory->Load(store);
  if (loaded.Is(ErrorCode::kDamaged)) {
    return Fail(ErrorCode::kDamaged, "{}; see \"A damaged file\" in docs/runbooks.md",
                loaded.error().message);
  }
  TRY(loaded);
  return directory;
}

Result<void> StateDirectory::Load(const StoreBackend& store) {
  file_ = TRY(SqliteFile::Open(path_));
  std::map<std::string, std::string, std::less<>> rows;
  std::int64_t saves = 0;
  TRY(file_->Run("SELECT * FROM entries", {}, [&](const SqliteFile::Row& row) {
    rows.emplace(row.key, row.bytes);
    if (row.key == kHeaderKey) saves = row.version;
  }));
  const auto take = [&](std::string_view key) { return std::exchange(rows[std::string(key)], ""); };

  saved_ = TRY(Within(path_.string(), DecodeWitness(take(kHeaderKey))));
  const std::string remembered = take(kStoreKey);
  if (!store.IsAt(remembered)) {
    return Fail(ErrorCode::kRefused,
                "{} belongs to the store {}, not {}; give that store's options, or a new --state-dir. To "
                "move a cluster "
                "to another store, use `idlease backup --final`",
                path_.parent_path().string(), remembered, store_);
  }
  for (const auto& [key, bytes] : rows) {
    if (key == kHeaderKey || key == kStoreKey) continue;
    saved_.records[key] = TRY(Within(fmt::format("{} in {}", key, path_.string()), DecodeRecord(key, bytes)));
  }
  if (!saved_.records.contains(kClusterKey)) {
    return Fail(ErrorCode::kDamaged, "{} is damaged: it has no copy of the cluster's record", path_.string());
  }
  marker_ = TRY(Marker::Find(path_.parent_path(), saved_.header.marker, saves));
  if (marker_->verdict() != Marker::Verdict::kOriginal)
    saved_.header.BecomeCopy(NewAllocatorId(), marker_->verdict() == Marker::Verdict::kPutBack);
  return {};
}

Result<void> StateDirectory::Save(const WitnessState& state, const std::set<Key>& changed) {
  WitnessHeader header = state.header;
  header.marker = TRY(marker_->Prepare());
  const auto write = [&](SqliteFile& file) { return Write(file, header, state.records, changed); };
  if (file_ && !file_->WasReplaced()) {
    TRY(file_->Transact([&] { return write(*file_); }));
  } else {
    file_.reset();
    file_ = TRY(SqliteFile::Create(path_, write));
  }
  marker_->Advance();
  return {};
}

// Memory has it all, so a file that was removed, swapped or overwritten is simply written anew.
Result<void> StateDirectory::Write(SqliteFile& file, const WitnessHeader& header, const RecordMap& records,
                                   const std::set<Key>& changed) const {
  const auto put = [&](std::string_view key, std::string_view bytes, std::int64_t version = 0) {
    return file.Run("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", {key, version, bytes});
  };
  const auto put_record = [&](const Key& key) -> Result<int> {
    return put(key, TRY(EncodeRecord(key, *records.at(key))));
  };
  const bool as_last_saved =
      TRY(file.Run("DELETE FROM entries WHERE key = ? AND version = ?", {kHeaderKey, marker_->saves()})) == 1;
  TRY(put(kStoreKey, store_));
  TRY(put(kHeaderKey, EncodeWitness(WitnessState{.header = header}), marker_->saves() + 1));
  if (as_last_saved) {
    for (const Key& key : changed) TRY(put_record(key));
  } else {
    for (const auto& [key, record] : records) TRY(put_record(key));
  }
  return {};
}

}  // namespace idlease
