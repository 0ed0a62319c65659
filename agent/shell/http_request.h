#pragma once

#include <string_view>

#include "common/base/result.h"

namespace idlease {

// What the agent needs of a request. The views point into the input that it was read from.
struct HttpRequest {
  std::string_view method;
  std::string_view target;
  std::string_view host;
  std::string_view authorization;
  bool wants_json = false;
  bool from_browser = false;
  bool has_body = false;          // Other than the "{}" that some clients put in every POST.
  bool expects_continue = false;  // Its head is whole, and it sends its body only after "100 Continue".
  bool keep_alive = false;
  bool old_version = false;
};

// Reads a request of up to kMaxFrameBytes from the start of `input`. Returns its length, or 0 if it is
// incomplete.
Result<std::size_t> ReadHttpRequest(std::string_view input, HttpRequest& request);

}  // namespace idlease
