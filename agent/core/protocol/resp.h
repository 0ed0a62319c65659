// The Redis protocol (RESP): reading commands, and writing replies.
#pragma once

#include <array>
#include <string_view>

#include "common/base/buffer.h"
#include "common/base/limits.h"
#include "common/base/result.h"

namespace idlease::resp {

// Its words point into the input that it was read from. A blank line has none.
struct RespCommand {
  std::array<std::string_view, kMaxFrameArguments> words;
  std::size_t size = 0;
};

// Reads an array of bulk strings or an inline command, of up to kMaxFrameBytes, from the start of `input`.
// Returns its length, or 0 if it is incomplete.
Result<std::size_t> ReadCommand(std::string_view input, RespCommand& command);

// Appends frames to a buffer.
class Writer {
 public:
  explicit Writer(Buffer& out) : out_(out) {}

  void Status(std::string_view text) { Line('+', text); }
  void Error(std::string_view prefix, std::string_view message);
  void Integer(std::int64_t value) { Header(':', value); }
  void Bulk(std::string_view text);
  void Array(std::int64_t size) { Header('*', size); }
  // RESP2 has no maps, and writes the pairs as an array.
  void Map(std::int64_t pairs, bool resp3) { resp3 ? Header('%', pairs) : Array(2 * pairs); }

 private:
  void Line(char type, std::string_view text);
  void Header(char type, std::int64_t value);

  Buffer& out_;
};

}  // namespace idlease::resp
