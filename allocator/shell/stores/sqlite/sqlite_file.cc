#include "allocator/shell/stores/sqlite/sqlite_file.h"

#include <sqlite3.h>

#include "common/base/text.h"

namespace idlease {
namespace {

constexpr int kApplicationId = 0x69646C73;  // "idls"
constexpr int kFileVersion = 1;             // Of the table. Each record in it has a version of its own.

struct Finalizer {
  void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
};

std::string_view Text(sqlite3_stmt* statement, int column) {
  const void* bytes = sqlite3_column_blob(statement, column);
  return {static_cast<const char*>(bytes), static_cast<std::size_t>(sqlite3_column_bytes(statement, column))};
}

int Bind(sqlite3_stmt* statement, int index, const SqliteFile::Parameter& parameter) {
  const auto* text = std::get_if<std::string_view>(&parameter);
  if (text == nullptr) return sqlite3_bind_int64(statement, index, std::get<std::int64_t>(parameter));
  return sqlite3_bind_text64(statement, index, text->data(), text->size(), SQLITE_STATIC, SQLITE_UTF8);
}

}  // namespace

void SqliteFile::Closer::operator()(sqlite3* database) const { sqlite3_close(database); }

Result<SqliteFile> SqliteFile::Connect(const Path& path, int flags) {
  SqliteFile file;
  sqlite3* database = nullptr;
  const int status = sqlite3_open_v2(path.c_str(), &database, flags, nullptr);
  file.path_ = path;
  file.database_.reset(database);
  if (status != SQLITE_OK) return file.LastError();
  sqlite3_busy_timeout(database, static_cast<int>(kStoreTimeout.count()));
  // A rollback journal keeps every commit in the one file. A damaged write-ahead log would lose some
  // silently.
  TRY(file.Run("PRAGMA journal_mode = TRUNCATE"));
  TRY(file.Run("PRAGMA synchronous = FULL"));
  return file;
}

Result<SqliteFile> SqliteFile::Open(const Path& path) {
  SqliteFile file = TRY(Connect(path, SQLITE_OPEN_READWRITE));
  if (ToInteger(TRY(file.Pragma("PRAGMA application_id"))) != kApplicationId) {
    return Fail(ErrorCode::kDamaged, "{} is damaged: it is empty, or is not an idlease file", path.string());
  }
  if (const std::string version = TRY(file.Pragma("PRAGMA user_version"));
      ToInteger(version) > kFileVersion) {
    return Fail(ErrorCode::kRefused,
                "{} has format version {}, and this release reads up to {}; upgrade idlease", path.string(),
                version, kFileVersion);
  }
  if (const std::string verdict = TRY(file.Pragma("PRAGMA quick_check(1)")); verdict != "ok") {
    return Fail(ErrorCode::kDamaged, "{} is damaged: {}", path.string(), Quote(verdict));
  }
  return file;
}

Result<SqliteFile> SqliteFile::Create(const Path& path,
                                      const std::function<Result<void>(SqliteFile&)>& fill) {
  SqliteFile draft = TRY(Connect(":memory:", SQLITE_OPEN_READWRITE));
  TRY(draft.Run(fmt::format("PRAGMA application_id = {}", kApplicationId).c_str()));
  TRY(draft.Run(fmt::format("PRAGMA user_version = {}", kFileVersion).c_str()));
  TRY(draft.Run(
      "CREATE TABLE entries (key TEXT PRIMARY KEY, version INTEGER NOT NULL, bytes TEXT NOT NULL)"));
  TRY(fill(draft));

  sqlite3_int64 size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> image(
      sqlite3_serialize(draft.database_.get(), "main", &size, 0), sqlite3_free);
  if (!image) return draft.LastError();
  TRY(TRY(PrivateFile::Prepare(path))
          .Commit({reinterpret_cast<char*>(image.get()), static_cast<std::size_t>(size)}));
  return Open(path);
}

Result<int> SqliteFile::Run(const char* sql, std::initializer_list<Parameter> parameters,
                            const OnRow& on_row) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(database_.get(), sql, -1, &statement, nullptr) != SQLITE_OK) return LastError();
  const std::unique_ptr<sqlite3_stmt, Finalizer> owner(statement);
  int index = 0;
  for (const Parameter& parameter : parameters) {
    if (Bind(statement, ++index, parameter) != SQLITE_OK) return LastError();
  }
  int status = SQLITE_ROW;
  while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
    if (on_row) on_row({Text(statement, 0), sqlite3_column_int64(statement, 1), Text(statement, 2)});
  }
  if (status != SQLITE_DONE) return LastError();
  return sqlite3_changes(database_.get());
}

Result<void> SqliteFile::Transact(const std::function<Result<void>()>& work) {
  const auto attempt = [&]() -> Result<void> {
    TRY(Run("BEGIN IMMEDIATE"));
    TRY(work());
    TRY(Run("COMMIT"));
    return {};
  };
  Result<void> result = attempt();
  if (!result) std::ignore = Run("ROLLBACK");  // After some failures SQLite has done so already.
  return result;
}

bool SqliteFile::WasReplaced() const {
  int moved = 0;
  sqlite3_file_control(database_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

Result<std::string> SqliteFile::Pragma(const char* sql) {
  std::string value;
  TRY(Run(sql, {}, [&](const Row& row) { value = row.key; }));
  return value;
}

Failure SqliteFile::LastError() const {
  const int code = sqlite3_errcode(database_.get());
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
    return Fail(ErrorCode::kDamaged, "{} is damaged: {}", path_.string(), sqlite3_errmsg(database_.get()));
  }
  return Fail(ErrorCode::kUnavailable, "cannot use {}: {}", path_.string(), sqlite3_errmsg(database_.get()));
}

}  // namespace idlease
