#include "common/io/unix_socket.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>

namespace idlease {

Result<void> CheckSocketPath(const Path& path) {
  constexpr std::size_t kMaxBytes = sizeof(sockaddr_un::sun_path) - 1;
  if (path.native().size() <= kMaxBytes) return {};
  return Fail(ErrorCode::kInvalid,
              "{} is longer than the {} bytes that a socket's path may have; shorten --socket-dir",
              path.string(), kMaxBytes);
}

std::optional<uid_t> PeerUser(int socket) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  const bool known =
      getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid != static_cast<uid_t>(-1);
  return known ? std::optional(peer.uid) : std::nullopt;
}

Result<Descriptor> ConnectUnix(const Path& path, Duration timeout) {
  TRY(CheckSocketPath(path));
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  std::ranges::copy(path.native(), address.sun_path);
  const timeval limit{timeout / 1s, timeout % 1s / 1us};
  Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!connection || setsockopt(connection.number(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)) != 0 ||
      setsockopt(connection.number(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) != 0 ||
      connect(connection.number(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0) {
    return SystemError(ErrorCode::kUnreachable, "connect to", path);
  }
  return connection;
}

}  // namespace idlease
