// What all calls to an allocator's API share. `idlease --json` prints their replies as they are.
#pragma once

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <string_view>

#include "common/base/limits.h"
#include "common/base/result.h"

namespace idlease {

// Every path of the API starts with this. It changes only if old callers could no longer work.
inline constexpr std::string_view kApiPrefix = "/v1/";

BOOST_DEFINE_ENUM_CLASS(Role, kAdmin, kAgent, kViewer)

// The base of each request that an operator can make. The request adds its kPath and its fields.
template <Role Needed, typename Response, std::size_t MaxBytes = kMaxRequestBytes>
struct Call {
  static constexpr Role kRole = Needed;
  static constexpr std::size_t kMaxBytes = MaxBytes;
  using Reply = Response;
};

struct ErrorReply {
  Failure error;
};
BOOST_DESCRIBE_STRUCT(ErrorReply, (), (error))

}  // namespace idlease
