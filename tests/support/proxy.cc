#include "tests/support/proxy.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "common/io/host.h"
#include "common/io/unix_socket.h"
#include "tests/support/must.h"

namespace idlease::test {
namespace {

constexpr int kOn = 1;

sockaddr_in Loopback(int port) {
  return {AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
}

// An accepted socket inherits these from its listener.
Descriptor NewSocket(Duration timeout) {
  Descriptor made(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval limit{timeout / 1s, 0};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(made.number(), SOL_SOCKET, option, &limit, sizeof(limit));
  setsockopt(made.number(), IPPROTO_TCP, TCP_NODELAY, &kOn, sizeof(kOn));
  return made;
}

struct Pair {
  std::array<Descriptor, 2> ends;  // The client's, then the server's.
  bool lost_bytes = false;
  bool closed = false;
  BootTime asked_at;  // When the client last sent anything.

  void Pass(std::size_t from, bool lose) {
    std::array<char, 64 * kKiB> buffer;
    const ssize_t size = recv(ends[from].number(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    lost_bytes |= lose;
    if (from == 0) asked_at = ReadBootClock();
    closed |=
        size <= 0 || (!lose && !SendAll(ends[1 - from], {buffer.data(), static_cast<std::size_t>(size)}));
  }
};

}  // namespace

Descriptor ConnectLoopback(int port, Duration timeout) {
  Descriptor client = NewSocket(timeout);
  const sockaddr_in address = Loopback(port);
  return connect(client.number(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0
             ? std::move(client)
             : Descriptor();
}

bool SendAll(const Descriptor& socket, std::string_view bytes) {
  return send(socket.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

std::string ReceiveUntil(const Descriptor& socket, std::string_view ending) {
  std::string text;
  std::array<char, 64 * kKiB> buffer;
  while (!text.ends_with(ending)) {
    const ssize_t size = recv(socket.number(), buffer.data(), buffer.size(), 0);
    if (size <= 0) break;
    text.append(buffer.data(), static_cast<std::size_t>(size));
  }
  return text;
}

std::string Talk(const Descriptor& socket, std::string_view bytes) {
  SendAll(socket, bytes);
  shutdown(socket.number(), SHUT_WR);
  return ReceiveUntil(socket);
}

std::string Talk(const Path& unix_socket, std::string_view bytes) {
  return Talk(Must(ConnectUnix(unix_socket, 30s)), bytes);
}

Proxy::Proxy(int target_port) : target_port_(target_port), listener_(NewSocket(1s)) {
  const sockaddr_in address = Loopback(port_);
  CHECK(bind(listener_.number(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0);
  CHECK(listen(listener_.number(), SOMAXCONN) == 0);
  thread_ = std::jthread([this](const std::stop_token& stop) { Forward(stop); });
}

void Proxy::Forward(const std::stop_token& stop) {
  std::vector<Pair> pairs;
  while (!stop.stop_requested()) {
    std::vector<pollfd> watched;
    for (const Pair& pair : pairs) {
      const bool is_held = mode_ == Mode::kDelaysReplies && ReadBootClock() < pair.asked_at + kDelay;
      watched.push_back({pair.ends[0].number(), POLLIN, 0});
      watched.push_back({is_held ? -1 : pair.ends[1].number(), POLLIN, 0});
    }
    watched.push_back({listener_.number(), POLLIN, 0});
    poll(watched.data(), watched.size(), 100);

    const Mode mode = mode_;
    std::size_t index = 0;
    for (Pair& pair : pairs) {
      pair.closed = pair.lost_bytes && mode == Mode::kOpen;
      for (const std::size_t from : {0U, 1U}) {
        if (watched[index++].revents == 0 || pair.closed) continue;
        pair.Pass(from, mode == Mode::kCut || (mode == Mode::kLosesReplies && from == 1));
      }
    }
    if (watched.back().revents != 0) {
      Pair& pair = pairs.emplace_back();
      pair.ends = {Descriptor(accept4(listener_.number(), nullptr, nullptr, SOCK_CLOEXEC)),
                   ConnectLoopback(target_port_, 1s)};
      pair.closed = !pair.ends[0] || !pair.ends[1];
    }
    std::erase_if(pairs, [](const Pair& pair) { return pair.closed; });
  }
}

}  // namespace idlease::test
