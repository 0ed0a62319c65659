#pragma once

#include <sys/types.h>

#include <optional>

#include "common/io/files.h"

namespace idlease {

// Connects to a Unix socket, and gives each later read and write `timeout`. Fails with kUnreachable.
Result<Descriptor> ConnectUnix(const Path& path, Duration timeout);
Result<void> CheckSocketPath(const Path& path);
// Who is at the other end of a Unix socket. Empty for any other socket.
std::optional<uid_t> PeerUser(int socket);

}  // namespace idlease
