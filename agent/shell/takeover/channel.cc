#include "agent/shell/takeover/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "common/io/unix_socket.h"

namespace idlease {
namespace {

constexpr std::size_t kMostDescriptors = 8;

struct Control {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kMostDescriptors * sizeof(int))> bytes{};
};

}  // namespace

Result<Channel> Channel::Over(Descriptor socket) {
  const std::optional<uid_t> user = PeerUser(socket.number());
  if (user == geteuid()) return Channel(std::move(socket));
  return Fail(ErrorCode::kForbidden,
              "only the same user may take over, and the two agents run as users {} and {}", geteuid(),
              user.value_or(-1));
}

Result<void> Channel::SendText(std::string_view text, const std::vector<int>& descriptors) {
  CHECK(descriptors.size() <= kMostDescriptors);
  const auto length = static_cast<std::uint32_t>(text.size());
  std::string frame(reinterpret_cast<const char*>(&length), sizeof(length));
  frame += text;
  Control control;
  for (std::size_t sent = 0; sent < frame.size();) {
    iovec rest{frame.data() + sent, frame.size() - sent};
    msghdr message{.msg_iov = &rest, .msg_iovlen = 1};
    if (const std::size_t bytes = descriptors.size() * sizeof(int); sent == 0 && bytes > 0) {
      message.msg_control = control.bytes.data();
      message.msg_controllen = CMSG_SPACE(bytes);
      *CMSG_FIRSTHDR(&message) = {
          .cmsg_len = CMSG_LEN(bytes), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
      std::memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), descriptors.data(), bytes);
    }
    const ssize_t written = sendmsg(number(), &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (written < 0) TRY(AwaitAfterFailure(POLLOUT));
    sent += static_cast<std::size_t>(std::max<ssize_t>(written, 0));
  }
  return {};
}

Result<Channel::Delivery<std::string>> Channel::ReceiveText() {
  Delivery<std::string> delivery;
  std::uint32_t length = 0;
  TRY(ReadExactly({reinterpret_cast<char*>(&length), sizeof(length)}, delivery.descriptors));
  if (length > kMaxArchiveBytes)
    return Fail(ErrorCode::kTooLarge, "the other agent sent {} bytes at once", length);
  delivery.message.resize(length);
  TRY(ReadExactly(delivery.message, delivery.descriptors));
  return delivery;
}

Result<void> Channel::ReadExactly(std::span<char> bytes, std::vector<Descriptor>& descriptors) {
  while (!bytes.empty()) {
    Control control;
    iovec rest{bytes.data(), bytes.size()};
    msghdr message{.msg_iov = &rest,
                   .msg_iovlen = 1,
                   .msg_control = control.bytes.data(),
                   .msg_controllen = control.bytes.size()};
    const ssize_t got = recvmsg(number(), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (got == 0) return Fail(ErrorCode::kUnreachable, "the other agent hung up");
    if (got < 0) {
      TRY(AwaitAfterFailure(POLLIN));
      continue;
    }
    bytes = bytes.subspan(static_cast<std::size_t>(got));
    if (const cmsghdr* header = CMSG_FIRSTHDR(&message)) {
      std::vector<int> numbers((header->cmsg_len - CMSG_LEN(0)) / sizeof(int));
      std::memcpy(numbers.data(), CMSG_DATA(header), numbers.size() * sizeof(int));
      for (const int received : numbers) descriptors.emplace_back(received);
    }
  }
  return {};
}

Result<void> Channel::AwaitAfterFailure(short event) const {
  if (errno != EAGAIN) return SystemError(ErrorCode::kUnreachable, "talk to", "the other agent");
  pollfd ready{.fd = number(), .events = event, .revents = 0};
  if (poll(&ready, 1, kHandOverStep.count()) != 0) return {};
  return Fail(ErrorCode::kUnavailable, "the other agent did nothing for {}", FormatDuration(kHandOverStep));
}

void Channel::StopSending() { shutdown(number(), SHUT_WR); }

bool Channel::HasHungUp() const {
  pollfd state{.fd = number(), .events = 0, .revents = 0};
  return poll(&state, 1, 0) == 1;
}

}  // namespace idlease
