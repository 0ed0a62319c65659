#pragma once

#include <memory>
#include <string>

#include "common/io/address.h"
#include "common/io/tls.h"

namespace idlease {

// How to reach one server.
struct Route {
  Address server;  // Its certificate must be for this host.
  std::string ip;
  TlsContext tls;  // Null for a plain connection.
};

// Carries one connection from a loopback port to a server, for a library that has no TLS. It admits only this
// process, and only once. It has a thread of its own, so a busy event loop holds up no traffic.
class Relay {
 public:
  enum class Stage { kConnecting, kShakingHands, kCarrying };

  // How far the connection to the server has come, and what ended it. The end is recorded here before the
  // caller sees its own connection close.
  struct Progress {
    Stage stage = Stage::kConnecting;
    bool hung_up = false;  // The server closed it, and gave no reason.
    std::string failure;   // Any other end.
  };

  static Result<std::shared_ptr<Relay>> Start(Route route);
  explicit Relay(Route route);  // For Start.
  ~Relay();

  // Where to connect.
  Address Entrance() const;
  Progress CurrentProgress() const;
  bool ShowsCertificate() const;
  // Ends the connection. The port stays taken until the relay is destroyed, so that a library which connects
  // again cannot give its password to another process.
  void Cut();

 private:
  class Carrier;
  std::unique_ptr<Carrier> carrier_;
};

}  // namespace idlease
