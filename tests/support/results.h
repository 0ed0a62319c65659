// GoogleTest assertions for Result.
#pragma once

#include <gtest/gtest.h>

#include "common/base/enum_names.h"
#include "tests/support/must.h"

namespace idlease {

inline testing::AssertionResult Has(std::string_view text, std::string_view part) {
  if (text.contains(part)) return testing::AssertionSuccess() << text;
  return testing::AssertionFailure() << "no \"" << part << "\" in: " << text;
}

template <typename T>
testing::AssertionResult Fails(const Result<T>& result, ErrorCode code, std::string_view cause = "") {
  if (result) return testing::AssertionFailure() << "it succeeded";
  if (result.Is(code)) return Has(result.error().message, cause);
  return testing::AssertionFailure() << NameOf(result.error().code) << ": " << result.error().message;
}

}  // namespace idlease
