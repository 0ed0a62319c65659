#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/base/limits.h"
#include "common/base/result.h"

namespace idlease {

using Path = std::filesystem::path;

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  int number() const { return number_; }
  int Release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

// "cannot <action> <path>: <what errno says>".
Failure SystemError(ErrorCode code, std::string_view action, const Path& path);

bool Exists(const Path& path);
// Changes whenever one of the files does.
std::string Signature(const std::vector<Path>& files);
// Streams a file of any size, or a pipe.
Result<void> ForEachChunk(const Path& path, const std::function<Result<void>(std::string_view)>& take);
Result<std::string> ReadFile(const Path& path, std::size_t max_bytes);
// Reads a small file that a person may have edited. A byte-order mark is dropped.
Result<std::string> ReadTextFile(const Path& path);
// Streams such a file, of any size. `take` gets each line that is not blank, trimmed. A failure names the
// line.
Result<void> ForEachLine(const Path& path, const std::function<Result<void>(std::string_view)>& take);
// Reads a file that holds one secret, such as a token, with any space or blank lines around it.
Result<std::string> ReadSecretFile(const Path& path);

// A file for its owner alone, which appears whole and durably, or not at all.
class PrivateFile {
 public:
  // Shows that the file can be written, before the contents exist.
  static Result<PrivateFile> Prepare(const Path& path);
  PrivateFile(PrivateFile&&) = default;
  ~PrivateFile();

  // These work on the draft, which nobody else sees. A process that is killed leaves none behind, where the
  // file system has files without names.
  Result<void> WriteAt(std::size_t offset, std::string_view bytes);
  // Makes sure that the disk has room for so many bytes in all.
  Result<void> Reserve(std::size_t bytes);
  Result<void> Truncate(std::size_t bytes);
  const Descriptor& draft() const { return descriptor_; }

  Result<void> Commit();
  Result<void> Commit(std::string_view contents);

 private:
  PrivateFile(Path path, Path draft, Descriptor descriptor)
      : path_(std::move(path)), draft_(std::move(draft)), descriptor_(std::move(descriptor)) {}

  Path path_;
  Path draft_;  // Empty while it has no name.
  Descriptor descriptor_;
};

// Creates a directory and its parents. One that exists keeps its permissions.
Result<void> MakeDirectory(const Path& path, std::filesystem::perms permissions);

// Holds a lock until the descriptor closes or the process dies. Fails with kRefused if it is held.
Result<Descriptor> LockFile(const Path& path);

Result<void> WriteAll(int descriptor, std::string_view bytes, const Path& name);

}  // namespace idlease
