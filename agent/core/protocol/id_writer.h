#pragma once

#include <string_view>

#include "agent/core/order.h"
#include "common/base/buffer.h"

namespace idlease {

// How a protocol sets out a list of IDs. `before` and `after` have at most 2 bytes.
struct Framing {
  std::string_view before;
  std::string_view after;
  std::string_view after_last;
  bool bulk = false;     // Each starts as a bulk string does, in place of `before`.
  bool escapes = false;  // A backslash goes before each quotation mark and backslash.
};

// Writes a filled order's IDs a turn at a time, so that a caller who does not read holds little memory.
class IdWriter {
 public:
  // `framing` must outlive the writing.
  void Begin(const Framing& framing) {
    framing_ = &framing;
    run_ = 0;
    written_ = 0;
  }

  // Writes on until `out` has kTurnBytes. True once all are written.
  bool Write(const Order& order, Buffer& out);

  // How many bytes all of them take. Not for bulk strings.
  static std::size_t Size(const Order& order, const Framing& framing);

 private:
  void WriteNumbers(const Run& run, Buffer& out) const;
  void WriteText(std::string_view text, std::size_t width, Buffer& out) const;

  const Framing* framing_ = nullptr;
  std::size_t run_ = 0;
  std::int64_t written_ = 0;  // Of that run, or of the text.
};

}  // namespace idlease
