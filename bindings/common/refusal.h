// What every binding tells its users when a call fails.
#pragma once

#include <idlease/client.h>

#include <chrono>
#include <string>
#include <utility>

namespace idlease::bindings {

// The longest that a waiting call takes to notice Ctrl-C or a cancelled query.
inline constexpr std::chrono::milliseconds kSlice{50};

struct Refusal {
  // `instead` is what a user of this language should call for IDs that are too wide for this call.
  Refusal(const std::exception& exception, std::string_view instead) : message(exception.what()) {
    if (const auto* error = dynamic_cast<const Error*>(&exception)) status = error->status();
    const std::string prefix = std::string(Code()) + ' ';
    if (!message.starts_with(prefix)) message.insert(0, prefix);
    if (status == IDLEASE_WIDE)
      message = message.substr(0, message.rfind(';')).append("; use ").append(instead);
  }

  const char* Code() const {
    switch (status) {
      case IDLEASE_OK:
        break;
      case IDLEASE_INVALID:
        return "INVALID";
      case IDLEASE_UNREACHABLE:
        return "UNREACHABLE";
      case IDLEASE_UNAVAILABLE:
        return "UNAVAILABLE";
      case IDLEASE_NOSEQ:
        return "NOSEQ";
      case IDLEASE_WIDE:
        return "WIDE";
      case IDLEASE_EXHAUSTED:
        return "EXHAUSTED";
      case IDLEASE_PAUSED:
        return "PAUSED";
      case IDLEASE_THROTTLED:
        return "THROTTLED";
      case IDLEASE_NOPERM:
        return "NOPERM";
    }
    std::unreachable();
  }

  idlease_status status = IDLEASE_UNAVAILABLE;  // Anything but an Error is a lack of memory.
  std::string message;                          // It starts with the code.
};

}  // namespace idlease::bindings
