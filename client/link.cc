#include "client/link.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <system_error>
#include <utility>

#include "client/protocol.h"

namespace idlease::client {
namespace {

Error ReadRefusal(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, idlease_status>, 8> kPrefixes{{
      {"NOSEQ ", IDLEASE_NOSEQ},
      {"WIDE ", IDLEASE_WIDE},
      {"EXHAUSTED ", IDLEASE_EXHAUSTED},
      {"PAUSED ", IDLEASE_PAUSED},
      {"THROTTLED ", IDLEASE_THROTTLED},
      {"NOPERM ", IDLEASE_NOPERM},
      {"BADCOUNT ", IDLEASE_INVALID},
      {"ERR ", IDLEASE_INVALID},
  }};
  const auto* known =
      std::ranges::find_if(kPrefixes, [&](const auto& prefix) { return text.starts_with(prefix.first); });
  return {known == kPrefixes.end() ? IDLEASE_UNAVAILABLE : known->second, std::string(text)};
}

Error NotAnAgent() {
  return {IDLEASE_INVALID, "the socket is not an idlease agent's: its reply makes no sense"};
}

}  // namespace

std::chrono::nanoseconds ReadClock() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

Error SystemError(std::string_view action, const std::string& path) {
  const int cause = errno;
  return {cause == EACCES ? IDLEASE_NOPERM : IDLEASE_UNREACHABLE,
          "cannot " + std::string(action) + " " + path + ": " + std::generic_category().message(cause) +
              (cause == EACCES ? "; join the agent's --socket-group"
                               : "; check that idlease-agent is running, and its --socket-dir")};
}

Batch Batch::Parse(std::string_view line) {
  Batch batch{.timed = line.starts_with("+timed ")};
  if (!batch.timed && !line.starts_with("+lasting ")) throw NotAnAgent();
  batch.words = line.substr(line.find(' ') + 1);
  batch.count = batch.TakeNumber();
  if (batch.count == 0 || batch.words.empty()) throw NotAnAgent();
  return batch;
}

std::uint64_t Batch::TakeNumber() {
  std::int64_t number = 0;
  const std::string_view word = words.substr(0, words.find(' '));
  const auto [stop, error] = std::from_chars(word.begin(), word.end(), number);
  if (error != std::errc() || stop != word.end() || number < 0) throw NotAnAgent();
  words.remove_prefix(std::min(word.size() + 1, words.size()));
  return static_cast<std::uint64_t>(number);
}

void Link::Open(const std::string& socket_dir) {
  Close();
  const std::string path = socket_dir + "/" + std::string(kAgentSocket);
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  if (path.size() >= sizeof(address.sun_path))
    throw Error(IDLEASE_INVALID, path + " is longer than the 107 bytes that a socket's path may have");
  std::ranges::copy(path, address.sun_path);
  socket_ = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  is_open_ = socket_ >= 0;
  if (is_open_ && connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0) return;
  const Error error = SystemError("connect to", path);
  Close();
  throw Error(error);
}

void Link::Close() {
  if (std::exchange(is_open_, false)) close(socket_);
  begin_ = searched_ = end_ = 0;
}

void Link::Send(std::initializer_list<std::string_view> words) {
  std::string frame = "*" + std::to_string(words.size()) + "\r\n";
  for (const std::string_view word : words)
    frame.append("$").append(std::to_string(word.size())).append("\r\n").append(word).append("\r\n");
  // The socket has room, since at most two commands are ever unanswered. An agent that hung up may have said
  // why.
  if (send(socket_, frame.data(), frame.size(), MSG_NOSIGNAL) != std::ssize(frame))
    shutdown(socket_, SHUT_WR);
}

bool Link::Await(Deadline deadline) {
  do {
    const std::string_view unread(buffer_.data() + begin_, end_ - begin_);
    searched_ = std::min(unread.find('\n', searched_), unread.size());
    if (searched_ < unread.size()) return true;
  } while (ReadMore(deadline));
  return false;
}

std::string_view Link::Receive(Deadline deadline) {
  if (!Await(deadline)) Break("the agent did not answer in time");
  const std::string_view line(buffer_.data() + begin_, std::max<std::size_t>(searched_, 1) - 1);
  begin_ += std::exchange(searched_, 0) + 1;
  if (line.starts_with('-')) throw ReadRefusal(line.substr(1));
  return line;
}

bool Link::ReadMore(Deadline deadline) {
  if (begin_ > 0) std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  if (end_ == buffer_.size()) Break("the agent's reply is too long");
  for (;;) {
    const ssize_t got = recv(socket_, buffer_.data() + end_, buffer_.size() - end_, 0);
    if (got > 0) {
      end_ += static_cast<std::size_t>(got);
      return true;
    }
    if (got == 0 || errno != EAGAIN) Break("the agent closed the connection");
    const std::chrono::nanoseconds left = deadline - ReadClock();
    if (left.count() <= 0) return false;
    pollfd readable{.fd = socket_, .events = POLLIN, .revents = 0};
    const timespec timeout{left / std::chrono::seconds(1), (left % std::chrono::seconds(1)).count()};
    ppoll(&readable, 1, &timeout, nullptr);  // However it ends, the next read tells what there is to know.
  }
}

// A reply that came later would be taken for the next command's.
void Link::Break(const std::string& cause) {
  Close();
  throw Error(IDLEASE_UNREACHABLE, cause);
}

}  // namespace idlease::client
