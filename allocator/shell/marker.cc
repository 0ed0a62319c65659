#include "allocator/shell/marker.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>

#include "common/api/leases.h"
#include "common/base/text.h"

namespace idlease {
namespace {

constexpr std::string_view kPrefix = "marker.";

Path FileFor(const Path& directory, std::int64_t saves) {
  return directory / fmt::format("{}{}", kPrefix, saves);
}

// The device's number is left out, since it can change at any mount.
Result<std::string> IdentityOf(const Path& file) {
  struct statx status{};
  if (statx(AT_FDCWD, file.c_str(), AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME, &status) != 0)
    return SystemError(ErrorCode::kUnavailable, "examine", file);
  if ((status.stx_mask & STATX_BTIME) == 0) status.stx_btime = {};
  return fmt::format("{} {}.{:09}", status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

// A kernel that gives no birth time leaves only the inode to compare.
bool IsSameFile(std::string_view a, std::string_view b) {
  const auto lacks_birth = [](std::string_view identity) { return identity.ends_with(" 0.000000000"); };
  return lacks_birth(a) || lacks_birth(b) ? Split(a, ' ')[0] == Split(b, ' ')[0] : a == b;
}

// By the number in their names.
Result<std::map<std::int64_t, Path>> ListMarkers(const Path& directory) try {
  std::map<std::int64_t, Path> markers;
  for (const Path& file : std::filesystem::directory_iterator(directory)) {
    const std::string name = file.filename();
    const auto saves = name.starts_with(kPrefix) ? ToInteger(name.substr(kPrefix.size())) : std::nullopt;
    if (saves) markers[*saves] = file;
  }
  return markers;
} catch (const std::filesystem::filesystem_error& error) {
  return Fail(ErrorCode::kUnavailable, "cannot list {}: {}", directory.string(), error.code().message());
}

}  // namespace

Result<Marker> Marker::Find(const Path& directory, const std::optional<std::string>& identity,
                            std::int64_t saves) {
  const std::map<std::int64_t, Path> markers = TRY(ListMarkers(directory));
  Marker marker(directory);
  marker.saves_ = std::max(saves, markers.empty() ? 0 : markers.rbegin()->first);
  if (marker.saves_ > saves) {
    marker.verdict_ = Verdict::kPutBack;
  } else if (identity) {
    // A power cut can undo the last renames, so the name may be behind.
    for (const auto& [number, file] : markers) {
      if (IsSameFile(TRY(IdentityOf(file)), *identity)) marker.file_ = file;
    }
    marker.identity_ = *identity;
    if (marker.file_.empty()) marker.verdict_ = Verdict::kCopy;
  }
  return marker;
}

Result<std::string> Marker::Prepare() {
  if (const Result<std::string> found = IdentityOf(file_); found && IsSameFile(*found, identity_))
    return identity_;
  const Path file = FileFor(directory_, saves_);
  TRY(TRY(PrivateFile::Prepare(file)).Commit(""));
  identity_ = TRY(IdentityOf(file));
  file_ = file;
  for (const auto& [number, other] : TRY(ListMarkers(directory_))) {
    if (other != file_ && unlink(other.c_str()) != 0)
      return SystemError(ErrorCode::kUnavailable, "remove", other);
  }
  return identity_;
}

void Marker::Advance() {
  const Path next = FileFor(directory_, ++saves_);
  if (rename(file_.c_str(), next.c_str()) == 0) file_ = next;
}

}  // namespace idlease
