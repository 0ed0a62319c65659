#pragma once

#include <fmt/core.h>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace idlease {

// `Describe` says what each code means and how each interface shows it.
BOOST_DEFINE_ENUM_CLASS(ErrorCode, kInvalid, kBadCount, kWide, kTooLarge, kNotFound, kNoSequence, kRefused,
                        kExhausted, kPaused, kRetired, kUnauthorized, kForbidden, kUnavailable, kUnreachable,
                        kClockSkew, kNoWorker, kLeaseLost, kFrozen, kMissing, kDamaged, kThrottled,
                        kBadMethod, kWrongVersion)

struct Failure {
  ErrorCode code = ErrorCode::kInvalid;
  std::string message;  // The fact, the figure and the next step.
};
BOOST_DESCRIBE_STRUCT(Failure, (), (code, message))

template <typename... Args>
Failure Fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  return {code, fmt::format(format, std::forward<Args>(args)...)};
}

struct ErrorDescription {
  std::string_view resp_prefix;
  unsigned http_status;
  int exit_status;
};

ErrorDescription Describe(ErrorCode code);

}  // namespace idlease
