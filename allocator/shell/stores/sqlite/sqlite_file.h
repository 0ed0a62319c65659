#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <variant>

#include "common/io/files.h"

struct sqlite3;

namespace idlease {

// An SQLite file with one table, `entries(key, version, bytes)`. A commit is on disk when it returns.
class SqliteFile {
 public:
  using Parameter = std::variant<std::string_view, std::int64_t>;
  struct Row {
    std::string_view key;
    std::int64_t version = 0;
    std::string_view bytes;
  };
  using OnRow = std::function<void(const Row&)>;

  // Refuses a file that is empty, damaged, another program's or a newer release's.
  static Result<SqliteFile> Open(const Path& path);
  // Creates the file, which appears only once `fill` has succeeded.
  static Result<SqliteFile> Create(const Path& path, const std::function<Result<void>(SqliteFile&)>& fill);

  // Runs one statement, whose rows have a Row's columns. Returns how many rows it changed.
  Result<int> Run(const char* sql, std::initializer_list<Parameter> parameters = {},
                  const OnRow& on_row = nullptr);
  Result<void> Transact(const std::function<Result<void>()>& work);

  // Whether the path now leads to another file, or to none.
  bool WasReplaced() const;

 private:
  struct Closer {
    void operator()(sqlite3* database) const;
  };

  static Result<SqliteFile> Connect(const Path& path, int flags);
  Result<std::string> Pragma(const char* sql);
  Failure LastError() const;

  Path path_;
  std::unique_ptr<sqlite3, Closer> database_;
};

}  // namespace idlease
