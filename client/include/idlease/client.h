// libidlease for C++17 and later: unique IDs from the local idlease-agent.
#pragma once

#include <idlease/idlease.h>
#include <idlease/lanes.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

namespace idlease {

class IDLEASE_API Error : public std::runtime_error {
 public:
  Error(idlease_status status, const std::string& message) : std::runtime_error(message), status_(status) {}

  idlease_status status() const noexcept { return status_; }

 private:
  idlease_status status_;
};

struct CursorOptions {
  std::string socket_dir;  // Empty is $IDLEASE_SOCKET_DIR, or else /run/idlease.
  // How long a call may wait for the agent, which may be restarting. A wait behind other threads counts too.
  std::chrono::milliseconds timeout{5000};
};

namespace client {
class Dispenser;
}  // namespace client

// A stream of one sequence's IDs. Every call gives good IDs or throws Error.
//
// Any number of threads may share a cursor, and its one connection. The numbers that each thread gets rise
// while one agent process serves them, but there is no order between threads. Like any object, a cursor must
// not be moved or destroyed while another thread is using it.
//
// A forked child may go on using it, and gets none of its parent's IDs. It starts no thread, raises no signal
// and is interrupted by none, but a signal handler must not use it.
class IDLEASE_API Cursor {
 public:
  // Connects at first use.
  explicit Cursor(std::string_view sequence, const CursorOptions& options = {});
  // The one moved from throws until it is assigned to.
  Cursor(Cursor&&) noexcept;
  Cursor& operator=(Cursor&&) noexcept;
  ~Cursor();

  // For range and Snowflake sequences.
  std::int64_t Next() {
    std::int64_t id = 0;
    return lanes_->TryNext(id) ? id : NextOutOfLine();
  }
  // If it throws, each of `ids` is -1.
  void Fill(std::int64_t* ids, std::size_t count);

  // For every kind of sequence.
  std::string NextText();

 private:
  std::int64_t NextOutOfLine();

  std::unique_ptr<client::Dispenser> dispenser_;
  client::Lanes* lanes_;
};

}  // namespace idlease
