// A backup on disk: an envelope, a header, and a line for each record. Neither class holds more than a part.
#pragma once

#include <functional>
#include <string>

#include "common/api/backup.h"
#include "common/api/envelope.h"
#include "common/base/crypto.h"
#include "common/io/files.h"

namespace idlease {

// Refuses to replace any file but a backup, or a final backup with one that is not.
Result<PrivateFile> PrepareBackupFile(const Path& path, bool final);

// Fills the draft of a file, which must outlive it. The checksum comes last, so a draft that was cut short
// is never taken for a backup.
class BackupWriter {
 public:
  static Result<BackupWriter> Begin(PrivateFile& file, const BackupHeader& header);

  Result<void> Add(const BackupPart& part);
  // Returns the size of the file.
  Result<std::size_t> Finish() &&;

 private:
  BackupWriter(PrivateFile& file, std::size_t bytes) : file_(file), bytes_(bytes) {}

  PrivateFile& file_;
  std::size_t bytes_;
  Sha256Stream digest_;
  int version_ = kFirstFormat;
};

class BackupReader {
 public:
  // Reads the whole file, and fails unless its checksum is right.
  static Result<BackupReader> Open(const Path& path);

  int version() const { return envelope_.version; }
  const BackupHeader& header() const { return header_; }
  const std::string& cluster_line() const { return cluster_line_; }

  // Gives `take` the other records, in whole lines. At the end it fails if the file has changed meanwhile.
  Result<void> ForEachPart(const std::function<Result<void>(std::string_view)>& take) const;

 private:
  BackupReader(Path path, Descriptor file) : path_(std::move(path)), file_(std::move(file)) {}

  Result<void> ReadOpening();
  Result<std::string> ReadAt(std::size_t offset) const;

  Path path_;
  Descriptor file_;
  Envelope envelope_;
  BackupHeader header_;
  std::string cluster_line_;
  std::string opening_;  // What the checksum covers before `parts_start_`.
  std::size_t parts_start_ = 0;
};

}  // namespace idlease
