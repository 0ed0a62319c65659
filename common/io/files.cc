#include "common/io/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "common/base/text.h"

namespace idlease {

namespace {

Path LinkTo(const Descriptor& file) { return fmt::format("/proc/self/fd/{}", file.number()); }

Result<void> CheckIsText(std::string_view bytes, const Path& path) {
  if (!bytes.contains('\0')) return {};
  return Fail(ErrorCode::kInvalid,
              "{} holds NUL bytes, as UTF-16 and compressed files do; save it as plain UTF-8", path.string());
}

std::string_view WithoutByteOrderMark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Failure SystemError(ErrorCode code, std::string_view action, const Path& path) {
  const std::string cause = std::generic_category().message(errno);
  return Fail(code, "cannot {} {}: {}", action, path.string(), cause);
}

bool Exists(const Path& path) {
  std::error_code error;
  return std::filesystem::exists(path, error) || error;  // In doubt, let the attempt to use it say why.
}

std::string Signature(const std::vector<Path>& files) {
  std::string signature;
  for (const Path& file : files) {
    struct stat status{};
    if (stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
      continue;  // A pipe cannot be read twice.
    signature += fmt::format("{} {} {} {},", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                             status.st_ctim.tv_nsec);
  }
  return signature;
}

Result<void> ForEachChunk(const Path& path, const std::function<Result<void>(std::string_view)>& take) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return SystemError(ErrorCode::kInvalid, "read", path);
  for (std::array<char, 64 * kKiB> chunk;;) {
    const ssize_t got = read(file.number(), chunk.data(), chunk.size());
    if (got == 0) return {};
    if (got < 0) return SystemError(ErrorCode::kInvalid, "read", path);
    TRY(take({chunk.data(), static_cast<std::size_t>(got)}));
  }
}

Result<std::string> ReadFile(const Path& path, std::size_t max_bytes) {
  std::string contents;
  std::error_code no_size;
  if (const auto size = std::filesystem::file_size(path, no_size); size <= max_bytes) contents.reserve(size);
  TRY(ForEachChunk(path, [&](std::string_view chunk) -> Result<void> {
    if (contents.append(chunk).size() <= max_bytes) return {};
    return Fail(ErrorCode::kInvalid, "{} is larger than the limit of {} bytes", path.string(), max_bytes);
  }));
  return contents;
}

Result<std::string> ReadTextFile(const Path& path) {
  const std::string text = TRY(ReadFile(path, kMaxSmallFileBytes));
  TRY(CheckIsText(text, path));
  return std::string(WithoutByteOrderMark(text));
}

Result<void> ForEachLine(const Path& path, const std::function<Result<void>(std::string_view)>& take) {
  std::string pending;
  std::int64_t number = 1;
  const auto take_lines = [&](std::string_view chunk) -> Result<void> {
    TRY(CheckIsText(chunk, path));
    const auto is_break = [](char c) { return c == '\n' || c == '\r'; };
    std::string_view rest = pending.append(chunk);
    for (const char* end; (end = std::ranges::find_if(rest, is_break)) != rest.end();
         rest = {end + 1, rest.end()}) {
      const std::string_view line = Trim(WithoutByteOrderMark({rest.begin(), end}));
      if (const Result<void> taken = line.empty() ? Result<void>() : take(line); !taken)
        return Within(fmt::format("{} line {}", path.string(), number), taken);
      number += *end == '\n' ? 1 : 0;
    }
    pending.erase(0, pending.size() - rest.size());
    if (pending.size() <= kMaxSmallFileBytes) return {};
    return Fail(ErrorCode::kInvalid, "{} line {} is longer than {} bytes", path.string(), number,
                kMaxSmallFileBytes);
  };
  TRY(ForEachChunk(path, take_lines));
  return take_lines("\n");
}

Result<std::string> ReadSecretFile(const Path& path) {
  std::string secret(Trim(TRY(ReadTextFile(path))));
  if (secret.empty()) return Fail(ErrorCode::kInvalid, "{} is empty", path.string());
  if (secret.size() > kKiB || !IsPrintableWord(secret)) {
    return Fail(ErrorCode::kInvalid, "{} must hold one word of up to {} printable ASCII characters",
                path.string(), kKiB);
  }
  return secret;
}

Result<PrivateFile> PrivateFile::Prepare(const Path& path) {
  Descriptor nameless(open((path.parent_path() / ".").c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  if (nameless && access(LinkTo(nameless).c_str(), F_OK) == 0)
    return PrivateFile(path, {}, std::move(nameless));
  std::string draft = path.string() + ".XXXXXX";
  Descriptor descriptor(mkostemp(draft.data(), O_CLOEXEC));
  if (!descriptor) return SystemError(ErrorCode::kRefused, "write", path);
  return PrivateFile(path, draft, std::move(descriptor));
}

PrivateFile::~PrivateFile() {
  if (descriptor_ && !draft_.empty()) unlink(draft_.c_str());
}

Result<void> PrivateFile::WriteAt(std::size_t offset, std::string_view bytes) {
  if (lseek(descriptor_.number(), static_cast<off_t>(offset), SEEK_SET) < 0)
    return SystemError(ErrorCode::kRefused, "write to", path_);
  return WriteAll(descriptor_.number(), bytes, path_);
}

Result<void> PrivateFile::Reserve(std::size_t bytes) {
  errno = posix_fallocate(descriptor_.number(), 0, static_cast<off_t>(bytes));
  // A network file system may say only at a sync that it is full.
  if (errno == 0 && fsync(descriptor_.number()) == 0) return {};
  return SystemError(ErrorCode::kRefused, fmt::format("reserve {} bytes for", bytes), path_);
}

Result<void> PrivateFile::Truncate(std::size_t bytes) {
  if (ftruncate(descriptor_.number(), static_cast<off_t>(bytes)) == 0) return {};
  return SystemError(ErrorCode::kRefused, "write to", path_);
}

Result<void> PrivateFile::Commit(std::string_view contents) {
  TRY(WriteAt(0, contents));
  return Commit();
}

Result<void> PrivateFile::Commit() {
  struct stat status{};
  if (fsync(descriptor_.number()) != 0 || fstat(descriptor_.number(), &status) != 0)
    return SystemError(ErrorCode::kRefused, "write", path_);
  if (draft_.empty()) {
    // Only a rename can replace a file, and it needs a name to start from.
    const Path name = fmt::format("{}.{}", path_.string(), status.st_ino);
    if (linkat(AT_FDCWD, LinkTo(descriptor_).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0)
      return SystemError(ErrorCode::kRefused, "write", path_);
    draft_ = name;
  }
  const Descriptor directory(open((path_.parent_path() / ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory || rename(draft_.c_str(), path_.c_str()) != 0 || fsync(directory.number()) != 0) {
    return SystemError(ErrorCode::kRefused, "write", path_);
  }
  descriptor_ = Descriptor();
  return {};
}

Result<void> MakeDirectory(const Path& path, std::filesystem::perms permissions) {
  std::error_code error;
  if (std::filesystem::create_directories(path, error))
    std::filesystem::permissions(path, permissions, error);
  if (error)
    return Fail(ErrorCode::kRefused, "cannot create the directory {}: {}", path.string(), error.message());
  return {};
}

Result<Descriptor> LockFile(const Path& path) {
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!file) return SystemError(ErrorCode::kUnavailable, "open", path);
  if (flock(file.number(), LOCK_EX | LOCK_NB) == 0) return file;
  return SystemError(errno == EWOULDBLOCK ? ErrorCode::kRefused : ErrorCode::kUnavailable, "lock", path);
}

Result<void> WriteAll(int descriptor, std::string_view bytes, const Path& name) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno != EINTR) {
      return SystemError(ErrorCode::kRefused, "write to", name);
    }
  }
  return {};
}

}  // namespace idlease
