#include "agent/shell/socket_directory.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/base/names.h"
#include "common/io/same_file.h"
#include "common/io/unix_socket.h"

namespace idlease {
namespace {

Failure InUse(const Path& path) {
  return Fail(
      ErrorCode::kRefused,
      "another agent is serving from {}; stop it, use --takeover, or give this one its own --socket-dir",
      path.string());
}

}  // namespace

Result<SocketDirectory> SocketDirectory::Claim(const Path& path, std::optional<gid_t> group) {
  TRY(MakeDirectory(path, std::filesystem::perms(0755)));
  Result<Descriptor> lock = LockFile(path / "agent.lock");
  if (lock.Is(ErrorCode::kRefused)) return InUse(path);
  return SocketDirectory(path, TRY(std::move(lock)), group);
}

Result<void> SocketDirectory::Bind(std::string_view name, const Listen& listen) {
  if (ConnectUnix(path_ / name, 1s)) return InUse(path_);  // Someone has deleted a live agent's lock file.
  TRY(Replace(path_ / name, 0660, listen));
  return Own(name);
}

Result<void> SocketDirectory::BindPrivately(std::string_view name, const Listen& listen) {
  TRY(Replace(path_ / name, 0600, listen));
  sockets_.push_back(path_ / name);
  return {};
}

Result<void> SocketDirectory::Own(std::string_view name) {
  return SetGroup(sockets_.emplace_back(path_ / name), group_);
}

std::optional<std::string> SocketDirectory::LastInstance() const {
  std::string instance(kMaxLabelBytes, '\0');
  instance.resize(static_cast<std::size_t>(
      std::max<ssize_t>(pread(lock_.number(), instance.data(), instance.size(), 0), 0)));
  return CheckLabel(instance) ? std::optional(instance) : std::nullopt;
}

// If this fails, the allocators are only slower to learn of a crash.
void SocketDirectory::NoteInstance(std::string_view instance) const {
  if (ftruncate(lock_.number(), 0) == 0)
    std::ignore = pwrite(lock_.number(), instance.data(), instance.size(), 0);
}

Result<void> SocketDirectory::SetGroup(const Path& socket, std::optional<gid_t> group) {
  if (!group || lchown(socket.c_str(), static_cast<uid_t>(-1), *group) == 0) return {};
  return Within("the agent's user must belong to its --socket-group",
                SystemError(ErrorCode::kRefused, "change the group of", socket));
}

Result<void> SocketDirectory::Replace(const Path& socket, mode_t mode, const Listen& listen) {
  if (struct stat status{}; lstat(socket.c_str(), &status) == 0) {
    if (!S_ISSOCK(status.st_mode))
      return Fail(ErrorCode::kRefused, "{} is not a socket; move it away", socket.string());
    if (unlink(socket.c_str()) != 0) return SystemError(ErrorCode::kRefused, "remove", socket);
  }
  const mode_t mask = umask(~mode & 0777);
  const Result<void> listening = listen(socket);
  umask(mask);
  return listening;
}

SocketDirectory::~SocketDirectory() {
  // If the directory was deleted and made again, the sockets in it are another agent's.
  if (!IsFileAt(lock_, path_ / "agent.lock")) return;
  for (const Path& socket : sockets_) unlink(socket.c_str());
}

}  // namespace idlease
