#pragma once

#include <optional>
#include <string>

#include "common/io/files.h"

namespace idlease {

// An empty file by which a state directory can tell that it is a copy. The witness names its inode and birth
// time, which outlast a restart, a `chown` and a remount, but which no `cp`, `tar` or `rsync` carries over.
// The file's name counts the witness's saves, so an old copy that is poured over the directory leaves it
// ahead.
class Marker {
 public:
  enum class Verdict { kOriginal, kCopy, kPutBack };

  // `identity` and `saves` are what the witness has saved. One that 0.1.0 wrote has no identity.
  static Result<Marker> Find(const Path& directory, const std::optional<std::string>& identity,
                             std::int64_t saves);

  Verdict verdict() const { return verdict_; }
  std::int64_t saves() const { return saves_; }

  // Call it before each save, which must store the identity that it returns. It makes a new file if need be.
  Result<std::string> Prepare();
  // Call it after each save.
  void Advance();

 private:
  explicit Marker(Path directory) : directory_(std::move(directory)) {}

  Path directory_;
  Verdict verdict_ = Verdict::kOriginal;
  std::int64_t saves_ = 0;
  Path file_;  // Empty until there is one to keep.
  std::string identity_;
};

}  // namespace idlease
