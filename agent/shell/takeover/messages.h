// The messages by which one agent takes over from another, in the order that they are sent. Listeners and
// connections pass between them. Leases never do, so no step can cause a duplicate.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/core/supply/supply.h"
#include "common/api/wire_name.h"

namespace idlease {

inline constexpr std::string_view kTakeoverSocket = "takeover.sock";
inline constexpr int kHandOverVersion = 1;

// kMonitoring is HTTP without IDs.
BOOST_DEFINE_ENUM_CLASS(Protocol, kResp, kHttp, kMonitoring)

// From the old agent, to whoever connects.
struct TakeoverOffer {
  int version = kHandOverVersion;
  bool busy = false;  // With another successor.
  std::string pod;
  std::vector<Demand> demands;
};
BOOST_DESCRIBE_STRUCT(TakeoverOffer, (), (version, busy, pod, demands))
template <>
inline constexpr std::string_view kWireName<&TakeoverOffer::demands> = "habits";

// From the new agent, twice: when it has its own leases, and when it accepts on the listeners.
struct Proceed {};
BOOST_DESCRIBE_STRUCT(Proceed, (), ())

// From the old agent, between those two, with the directory's lock and then a listener for each name.
struct PassedListeners {
  std::vector<std::string> names;
};
BOOST_DESCRIBE_STRUCT(PassedListeners, (), (names))

// From the old agent, with each connection as it comes to rest between two requests. The bytes are in
// hexadecimal. When it has no more, the old agent hangs up.
struct PassedConnection {
  Protocol protocol = Protocol::kResp;
  bool trusted = false;
  std::string preamble;  // Requests that bring a new session to the state of the old one.
  std::string unread;
  std::string unsent;
};
BOOST_DESCRIBE_STRUCT(PassedConnection, (), (protocol, trusted, preamble, unread, unsent))

}  // namespace idlease
