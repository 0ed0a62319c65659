#pragma once

#include <idlease/client.h>

#include <array>
#include <chrono>
#include <initializer_list>
#include <string>
#include <string_view>

namespace idlease::client {

// Counts time spent suspended too, which ages an ID as much as any.
std::chrono::nanoseconds ReadClock();
using Deadline = std::chrono::nanoseconds;

// "cannot <action> <path>: <what errno says>", as IDLEASE_NOPERM if that is the cause.
Error SystemError(std::string_view action, const std::string& path);

// The reply to ID.RUN, ID.SAFERUN or ID.TEXT.
struct Batch {
  static Batch Parse(std::string_view line);
  // Takes a number, and the space after it, off `words`.
  std::uint64_t TakeNumber();

  bool timed = false;
  std::uint64_t count = 0;
  std::string_view words;  // The first number and the step, or the IDs, with spaces between.
};

// A connection to the agent, which reads its replies a line at a time. Failures are thrown as Error. All zero
// bytes are a closed link.
class Link {
 public:
  // The most that one ID.TEXT may ask for, so that the reply fits.
  static constexpr std::uint64_t kMostTexts = 4'000;

  Link() {}  // NOLINT(modernize-use-equals-default): that would touch every page of the buffer.
  Link(const Link&) = delete;
  ~Link() { Close(); }

  bool IsOpen() const { return is_open_; }
  void Open(const std::string& socket_dir);
  void Close();

  // A failure shows in the next Receive.
  void Send(std::initializer_list<std::string_view> words);
  // Whether a whole line has come by the deadline.
  bool Await(Deadline deadline);
  // The line, without its ending, lasts until the next call. Any failure but a refusal closes the link.
  std::string_view Receive(Deadline deadline);

 private:
  bool ReadMore(Deadline deadline);
  [[noreturn]] void Break(const std::string& cause);

  bool is_open_ = false;
  int socket_ = 0;
  std::size_t begin_ = 0;
  std::size_t searched_ = 0;  // No line ends in so many bytes from `begin_`.
  std::size_t end_ = 0;
  std::array<char, (kMostTexts + 1) * IDLEASE_TEXT_SIZE> buffer_;
};

}  // namespace idlease::client
