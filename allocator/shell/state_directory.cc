#include "allocator/shell/state_directory.h"

#include "allocator/core/record_format.h"
#include "common/shell/host.h"

namespace idlease {
namespace {

// No record has these keys.
constexpr std::string_view kHeaderKey = ".header";
constexpr std::string_view kStoreKey = ".store";
constexpr std::string_view kSqlite = "SQLite";

}  // namespace

Result<std::unique_ptr<StateDirectory>> StateDirectory::Open(const Path& path,
                                                             const std::optional<Ensemble>& ensemble) {
  TRY(MakeDirectory(path, std::filesystem::perms::owner_all));
  Result<Descriptor> lock = LockFile(path / kLockFile);
  if (lock.Is(Code::kRefused)) {
    return Fail(Code::kRefused, "another allocator is using {}; give each its own --state-dir",
                path.string());
  }
  auto directory = std::make_unique<StateDirectory>();
  directory->lock_ = TRY(std::move(lock));
  directory->path_ = path / kWitnessFile;
  directory->store_ = ensemble ? ensemble->Text() : kSqlite;
  directory->saved_.header.allocator = RandomSecret().substr(0, 16);
  if (!Exists(directory->path_)) return directory;

  const Result<void> loaded = directory->Load(ensemble);
  if (loaded.Is(Code::kDamaged)) {
    return Fail(Code::kDamaged, "{}; see \"A damaged file\" in docs/runbooks.md", loaded.error().message);
  }
  TRY(loaded);
  return directory;
}

Result<void> StateDirectory::Load(const std::optional<Ensemble>& ensemble) {
  file_ = TRY(SqliteFile::Open(path_));
  std::map<std::string, std::string, std::less<>> rows;
  TRY(file_->Run("SELECT * FROM entries", {},
                 [&](const SqliteFile::Row& row) { rows.emplace(row.key, row.bytes); }));
  const auto take = [&](std::string_view key) { return std::exchange(rows[std::string(key)], ""); };

  saved_ = TRY(Within(path_.string(), DecodeArchive<WitnessHeader>(take(kHeaderKey))));
  const std::string remembered = take(kStoreKey);
  const Result<Ensemble> earlier = Ensemble::Parse(remembered);
  if (ensemble ? !earlier || !earlier->IsSameAs(*ensemble) : remembered != kSqlite) {
    return Fail(
        Code::kRefused, "{} belongs to the store {}, not {}; {}", path_.parent_path().string(), remembered,
        store_,
        earlier ? "give that --zookeeper, or a new --state-dir" : "move with `idlease backup --final`");
  }
  for (const auto& [key, bytes] : rows) {
    if (key == kHeaderKey || key == kStoreKey) continue;
    saved_.records[key] = TRY(Within(fmt::format("{} in {}", key, path_.string()), DecodeRecord(key, bytes)));
  }
  if (!saved_.records.contains(kClusterKey)) {
    return Fail(Code::kDamaged, "{} is damaged: it has no copy of the cluster's record", path_.string());
  }
  return {};
}

Result<void> StateDirectory::Save(const Testimony& testimony, const std::set<Key>& changed) {
  if (file_ && !file_->WasReplaced())
    return file_->Transact([&] { return Write(*file_, testimony, changed); });
  // Memory has it all, so a file that was removed or swapped is simply written anew.
  std::set<Key> all;
  for (const auto& [key, record] : testimony.records) all.insert(key);
  file_.reset();
  file_ = TRY(SqliteFile::Create(path_, [&](SqliteFile& file) { return Write(file, testimony, all); }));
  return {};
}

Result<void> StateDirectory::Write(SqliteFile& file, const Testimony& testimony,
                                   const std::set<Key>& keys) const {
  const auto put = [&](std::string_view key, std::string_view bytes) {
    return file.Run("INSERT OR REPLACE INTO entries VALUES (?, 0, ?)", {key, bytes});
  };
  TRY(put(kStoreKey, store_));
  TRY(put(kHeaderKey, EncodeArchive(Testimony{.header = testimony.header})));
  for (const Key& key : keys) TRY(put(key, TRY(EncodeRecord(key, *testimony.records.at(key)))));
  return {};
}

}  // namespace idlease
