#include "agent/core/protocol/resp.h"

#include <fmt/compile.h>

#include <algorithm>

#include "common/base/text.h"

namespace idlease::resp {
namespace {

constexpr std::string_view kCrlf = "\r\n";
constexpr std::size_t kIncomplete = 0;

enum class Scan { kOk, kShort, kMalformed };

// Reads "<type><digits>\r\n" at `at`, and moves past it.
Scan ReadLength(std::string_view input, std::size_t& at, char type, std::size_t& length) {
  constexpr std::size_t kMaxDigits = 18;
  if (at == input.size()) return Scan::kShort;
  if (input[at] != type) return Scan::kMalformed;
  const std::size_t first_digit = ++at;
  for (length = 0; at < input.size() && input[at] >= '0' && input[at] <= '9'; ++at) {
    if (at - first_digit == kMaxDigits) return Scan::kMalformed;
    length = length * 10 + static_cast<std::size_t>(input[at] - '0');
  }
  if (input.size() - at < kCrlf.size()) return Scan::kShort;
  if (at == first_digit || input[at] != '\r' || input[at + 1] != '\n') return Scan::kMalformed;
  at += kCrlf.size();
  return Scan::kOk;
}

// Reads a bulk string at `at`, and moves past it.
Scan ReadBulk(std::string_view input, std::size_t& at, std::string_view& text) {
  std::size_t length = 0;
  if (const Scan scan = ReadLength(input, at, '$', length); scan != Scan::kOk) return scan;
  if (length > kMaxFrameBytes) return Scan::kMalformed;
  if (input.size() - at < length + kCrlf.size()) return Scan::kShort;
  text = {input.data() + at, length};
  at += length + kCrlf.size();
  return input[at - 2] == '\r' && input[at - 1] == '\n' ? Scan::kOk : Scan::kMalformed;
}

Failure TooManyWords() {
  return Fail(ErrorCode::kTooLarge, "a command has at most {} words", kMaxFrameArguments);
}

Failure Malformed(std::string_view frame) {
  return Fail(ErrorCode::kInvalid, "expected well-formed bulk strings of {} bytes at most, found {}",
              kMaxFrameBytes, Quote(frame.substr(0, 40)));
}

Result<std::size_t> ReadArray(std::string_view input, RespCommand& command) {
  std::size_t at = 0;
  Scan scan = ReadLength(input, at, '*', command.size);
  if (scan == Scan::kOk && command.size > kMaxFrameArguments) return TooManyWords();
  for (std::size_t i = 0; scan == Scan::kOk && i < command.size; ++i) {
    scan = ReadBulk(input, at, command.words[i]);
  }
  if (scan == Scan::kMalformed) return Malformed(input);
  return scan == Scan::kOk ? at : kIncomplete;
}

Result<std::size_t> ReadInline(std::string_view input, RespCommand& command) {
  const std::size_t end = input.find('\n');
  if (end == std::string_view::npos) return kIncomplete;
  const std::string_view line = Trim(input.substr(0, end));
  // A web page can make a browser send a TLS handshake here, and can hide commands in the rest of it.
  if (std::ranges::any_of(line, [](unsigned char c) { return c < ' ' && c != '\t'; }))
    return Fail(ErrorCode::kInvalid, "an inline command has a control character: {}",
                Quote(line.substr(0, 40)));
  command.size = 0;
  for (std::string_view rest = line; !rest.empty();) {
    if (command.size == kMaxFrameArguments) return TooManyWords();
    const bool quoted = rest[0] == '"' || rest[0] == '\'';
    const std::size_t stop =
        quoted ? rest.find(rest[0], 1) : std::min(rest.find_first_of(" \t"), rest.size());
    if (stop == std::string_view::npos)
      return Fail(ErrorCode::kInvalid, "a quote is not closed in {}", Quote(rest));
    command.words[command.size++] = quoted ? rest.substr(1, stop - 1) : rest.substr(0, stop);
    rest = Trim(rest.substr(quoted ? stop + 1 : stop));
  }
  return end + 1;
}

char* Put(char* out, std::string_view text) { return std::ranges::copy(text, out).out; }

}  // namespace

Result<std::size_t> ReadCommand(std::string_view input, RespCommand& command) {
  if (input.empty()) return kIncomplete;
  input = input.substr(0, kMaxFrameBytes);
  Result<std::size_t> length = input[0] == '*' ? ReadArray(input, command) : ReadInline(input, command);
  if (length && *length == kIncomplete && input.size() == kMaxFrameBytes) {
    return Fail(ErrorCode::kTooLarge, "a command has at most {} bytes", kMaxFrameBytes);
  }
  return length;
}

void Writer::Error(std::string_view prefix, std::string_view message) {
  Line('-', Replace(Replace(fmt::format("{} {}", prefix, message), '\r', ' '), '\n', ' '));
}

void Writer::Bulk(std::string_view text) {
  Header('$', std::ssize(text));
  out_.EndAt(Put(Put(out_.Space(text.size() + kCrlf.size()), text), kCrlf));
}

void Writer::Line(char type, std::string_view text) {
  char* const out = out_.Space(1 + text.size() + kCrlf.size());
  *out = type;
  out_.EndAt(Put(Put(out + 1, text), kCrlf));
}

void Writer::Header(char type, std::int64_t value) {
  constexpr std::size_t kMaxDigits = 20;
  char* const out = out_.Space(1 + kMaxDigits + kCrlf.size());
  *out = type;
  out_.EndAt(Put(fmt::format_to(out + 1, FMT_COMPILE("{}"), value), kCrlf));
}

}  // namespace idlease::resp
