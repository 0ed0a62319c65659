// The call behind `idlease events`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/call.h"

namespace idlease {

struct Event {
  WallTime at;
  std::string by;  // The name of a token.
  std::optional<std::string> sequence;
  std::string action;
  std::string detail;
};
BOOST_DESCRIBE_STRUCT(Event, (), (at, by, sequence, action, detail))

struct EventList {
  std::vector<Event> events;  // Oldest first.
};
BOOST_DESCRIBE_STRUCT(EventList, (), (events))

struct ListEvents : Call<Role::kViewer, EventList> {
  static constexpr std::string_view kPath = "/v1/events";
  std::optional<std::string> sequence;
};
BOOST_DESCRIBE_STRUCT(ListEvents, (), (sequence))

}  // namespace idlease
