#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/io/files.h"

namespace idlease {

// The right to a directory's sockets, which only one live agent has. Its sockets are removed with it.
class SocketDirectory {
 public:
  using Listen = std::function<Result<void>(const Path&)>;

  static Result<SocketDirectory> Claim(const Path& path, std::optional<gid_t> group);
  // With the lock of the agent that was taken over from.
  SocketDirectory(Path path, Descriptor lock, std::optional<gid_t> group)
      : path_(std::move(path)), lock_(std::move(lock)), group_(group) {}
  SocketDirectory(SocketDirectory&&) = default;
  ~SocketDirectory();

  // Clears away a dead agent's socket, and has `listen` create the new one, with mode 0660 and the group.
  Result<void> Bind(std::string_view name, const Listen& listen);
  // The same with mode 0600, in place of whatever socket is there.
  Result<void> BindPrivately(std::string_view name, const Listen& listen);
  // Takes on a socket that is bound already.
  Result<void> Own(std::string_view name);
  // Leaves the sockets to a successor.
  void Disown() { sockets_.clear(); }

  static Result<void> SetGroup(const Path& socket, std::optional<gid_t> group);

  // The agent that last served from here. Whoever has claimed the directory knows that it has ended.
  std::optional<std::string> LastInstance() const;
  void NoteInstance(std::string_view instance) const;

  const Descriptor& lock() const { return lock_; }

 private:
  Result<void> Replace(const Path& socket, mode_t mode, const Listen& listen);

  Path path_;
  Descriptor lock_;
  std::optional<gid_t> group_;
  std::vector<Path> sockets_;
};

}  // namespace idlease
