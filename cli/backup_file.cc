#include "cli/backup_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>

#include "common/api/json.h"

namespace idlease {
namespace {

constexpr std::string_view kOpening = "idlease backup ";

// The file's second line. It is a stored format, so it is declared apart from the API's BackupHeader.
struct StoredBackupHeader {
  WallTime taken_at;
  bool final = false;
};
BOOST_DESCRIBE_STRUCT(StoredBackupHeader, (), (taken_at, final))

Result<void> CheckMayReplace(const Path& file, bool final) {
  if (file == "-") return Fail(ErrorCode::kInvalid, "a backup holds secrets, so it goes only to a file");
  if (!Exists(file)) return {};
  if (std::error_code error; !std::filesystem::is_regular_file(file, error))
    return Fail(ErrorCode::kRefused, "{} is not a regular file", file.string());
  std::string opening(kKiB, '\0');
  opening.resize(static_cast<std::size_t>(std::ifstream(file).read(opening.data(), kKiB).gcount()));
  if (!kOpening.starts_with(std::string_view(opening).substr(0, kOpening.size())))
    return Fail(ErrorCode::kRefused, "{} exists, and is not a backup; choose another name", file.string());
  std::string_view rest = opening;
  TakeLine(rest);
  const auto header = FromJson<StoredBackupHeader>(TakeLine(rest));
  if (final || !header || !header->final) return {};
  return Fail(ErrorCode::kRefused, "{} is a final backup, which a move may still need; choose another name",
              file.string());
}

// An envelope's line keeps its length, so it can be written last.
std::size_t EnvelopeBytes() { return Envelope{kNewestFormat, Sha256("")}.Line(BackupHeader::kFormat).size(); }
static_assert(kNewestFormat < 10);

// A pipe can be read only once.
Result<Descriptor> OpenToReread(const Path& path) {
  std::error_code error;
  if (std::filesystem::is_regular_file(path, error) || error) {
    Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) return SystemError(ErrorCode::kInvalid, "read", path);
    return file;
  }
  const Path directory = std::filesystem::temp_directory_path(error);
  if (error)
    return Fail(ErrorCode::kRefused, "cannot keep a copy of {}: {}; set TMPDIR", path.string(),
                error.message());
  PrivateFile copy = TRY(PrivateFile::Prepare(directory / "idlease-restore"));
  std::size_t bytes = 0;
  TRY(ForEachChunk(path, [&](std::string_view chunk) -> Result<void> {
    if (bytes == 0 && !kOpening.starts_with(chunk.substr(0, kOpening.size())))
      return Fail(ErrorCode::kDamaged, "{} is damaged, or is not an idlease backup", path.string());
    return copy.WriteAt(std::exchange(bytes, bytes + chunk.size()), chunk);
  }));
  return Descriptor(fcntl(copy.draft().number(), F_DUPFD_CLOEXEC, 0));
}

}  // namespace

Result<PrivateFile> PrepareBackupFile(const Path& path, bool final) {
  TRY(CheckMayReplace(path, final));
  return PrivateFile::Prepare(path);
}

Result<BackupWriter> BackupWriter::Begin(PrivateFile& file, const BackupHeader& header) {
  // Until Finish, the draft is no backup, whatever it held before.
  TRY(file.WriteAt(0, std::string(EnvelopeBytes(), ' ')));
  BackupWriter writer(file, EnvelopeBytes());
  const BackupPart header_line{.lines = ToJson(StoredBackupHeader{header.taken_at, header.final}) + '\n'};
  TRY(writer.Add(header_line));
  return writer;
}

Result<void> BackupWriter::Add(const BackupPart& part) {
  TRY(Within("the backup", CheckFormatVersion(part.version)));
  TRY(file_.WriteAt(bytes_, part.lines));
  digest_.Add(part.lines);
  bytes_ += part.lines.size();
  version_ = std::max(version_, part.version);
  return {};
}

Result<std::size_t> BackupWriter::Finish() && {
  TRY(file_.Truncate(bytes_));
  const Envelope envelope{version_, std::move(digest_).Finish()};
  TRY(file_.WriteAt(0, envelope.Line(BackupHeader::kFormat)));
  return bytes_;
}

Result<BackupReader> BackupReader::Open(const Path& path) {
  BackupReader reader(path, TRY(OpenToReread(path)));
  TRY(Within(path.string(), reader.ReadOpening()));
  TRY(Within(path.string(), reader.ForEachPart([](std::string_view) { return Result<void>(); })));
  return reader;
}

Result<void> BackupReader::ReadOpening() {
  const std::string bytes = TRY(ReadAt(0));
  if (bytes.starts_with(kOpening) && bytes.contains("\r\n"))
    return Fail(ErrorCode::kDamaged,
                "it is damaged: its line endings were changed to CRLF; copy it again, as a binary file");
  std::string_view rest = bytes;
  envelope_ = TRY(Envelope::Parse(BackupHeader::kFormat, TakeLine(rest)));
  const std::size_t start = bytes.size() - rest.size();
  const auto header = FromJson<StoredBackupHeader>(TakeLine(rest));
  if (!header) return Fail(ErrorCode::kDamaged, "it is damaged: {}", header.error().message);
  header_ = {header->taken_at, header->final};
  cluster_line_ = TakeLine(rest);
  parts_start_ = bytes.size() - rest.size();
  opening_ = bytes.substr(start, parts_start_ - start);
  return {};
}

Result<void> BackupReader::ForEachPart(const std::function<Result<void>(std::string_view)>& take) const {
  Sha256Stream digest;
  digest.Add(opening_);
  for (std::size_t offset = parts_start_;;) {
    std::string lines = TRY(ReadAt(offset));
    lines.resize(lines.rfind('\n') + 1);
    if (lines.empty()) {
      if (TRY(ReadAt(offset)).empty()) return envelope_.Check(std::move(digest).Finish());
      return Fail(ErrorCode::kDamaged, "it is damaged: the line at byte {} is cut short, or is too long",
                  offset);
    }
    digest.Add(lines);
    offset += lines.size();
    TRY(take(lines));
  }
}

Result<std::string> BackupReader::ReadAt(std::size_t offset) const {
  std::string bytes(kBackupPartBytes, '\0');
  const ssize_t got = pread(file_.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
  if (got < 0) return SystemError(ErrorCode::kInvalid, "read", path_);
  bytes.resize(static_cast<std::size_t>(got));
  return bytes;
}

}  // namespace idlease
