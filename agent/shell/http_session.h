#pragma once

#include <memory>

#include "agent/core/protocol/session.h"

namespace idlease {

// A conversation in HTTP/1.1.
std::unique_ptr<Session> MakeHttpSession(Agent& agent, const Caller& caller);

// A whole response that refuses a connection.
std::string HttpRefusal(const Failure& failure);

}  // namespace idlease
