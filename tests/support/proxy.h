#pragma once

#include <atomic>
#include <thread>

#include "common/base/limits.h"
#include "tests/support/process.h"

namespace idlease::test {

// An invalid descriptor if nothing listens there. Reads and writes time out after `timeout`.
Descriptor ConnectLoopback(int port, Duration timeout = 30s);
// Sends what it can, and says whether that was all.
bool SendAll(const Descriptor& socket, std::string_view bytes);
// Reads until `ending` has come, the peer closes, or the socket's timeout passes.
std::string ReceiveUntil(const Descriptor& socket, std::string_view ending = "\xff");

// Sends `bytes`, then the end of input, and returns all that comes back.
std::string Talk(const Descriptor& socket, std::string_view bytes);
std::string Talk(const Path& unix_socket, std::string_view bytes);

// A link between two loopback ports, which can be made to fail silently.
class Proxy {
 public:
  enum class Mode { kOpen, kCut, kLosesReplies, kDelaysReplies };
  static constexpr Duration kDelay = kExchangeTimeout + 200ms;

  explicit Proxy(int target_port);

  int port() const { return port_; }
  // A connection that has lost bytes is closed once the link is open again.
  void Set(Mode mode) { mode_ = mode; }

 private:
  void Forward(const std::stop_token& stop);

  int port_ = ReservePort();
  int target_port_;
  Descriptor listener_;
  std::atomic<Mode> mode_ = Mode::kOpen;
  std::jthread thread_;
};

}  // namespace idlease::test
