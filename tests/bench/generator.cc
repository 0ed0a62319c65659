#include "tests/bench/generator.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include "common/core/resp.h"
#include "common/shell/host.h"
#include "tests/support/id_set.h"
#include "tests/support/must.h"

namespace idlease::bench {
namespace {

// A connection, with a reader that takes a byte at a time and so never copies or looks back.
struct Caller {
  // Returns how many whole replies `bytes` completes.
  int Read(std::string_view bytes, test::IdSet& ids) {
    int replies = 0;
    for (const char byte : bytes) {
      if (const auto digit = static_cast<unsigned char>(byte - '0'); digit < 10) {
        number = number * 10 + digit;
      } else if (byte == '\n') {
        replies += EndLine(ids) ? 1 : 0;
      } else if (byte == '$' || byte == '*') {
        header = byte;
      } else if (byte != '\r' && byte != ':') {
        throw std::runtime_error("the server answered with something other than IDs");
      }
    }
    return replies;
  }

  bool EndLine(test::IdSet& ids) {
    const std::int64_t value = std::exchange(number, 0);
    if (header == '*') left_in_list = value;
    if (std::exchange(header, '\0') != '\0') return false;
    if (std::exchange(last, value) >= value) throw std::runtime_error("IDs did not rise");
    ids.Add(value);
    return left_in_list == 0 || --left_in_list == 0;
  }

  Descriptor socket;
  int awaited = 0;
  char header = '\0';
  std::int64_t number = 0;
  std::int64_t left_in_list = 0;
  std::int64_t last = -1;
};

}  // namespace

double Generate(const Path& socket, const Work& work, Duration length) {
  resp::Writer request;
  for (int i = 0; i < work.pipeline; ++i) {
    request.Array(std::ssize(work.command));
    for (const std::string& word : work.command) request.Bulk(word);
  }
  const auto ask = [&](Caller& caller) {
    Must(WriteAll(caller.socket.number(), request.text(), socket));
    caller.awaited = work.pipeline;
  };

  const Descriptor poller(epoll_create1(EPOLL_CLOEXEC));
  std::vector<Caller> callers(static_cast<std::size_t>(work.connections));
  for (Caller& caller : callers) {
    caller.socket = Must(ConnectUnix(socket, 10s));
    epoll_event event{EPOLLIN, {.ptr = &caller}};
    CHECK(epoll_ctl(poller.number(), EPOLL_CTL_ADD, caller.socket.number(), &event) == 0);
  }

  test::IdSet ids;
  std::vector<epoll_event> events(callers.size());
  std::vector<char> buffer(4 * kTurnBytes);
  const BootTime began = ReadBootClock();
  for (Caller& caller : callers) ask(caller);
  for (int busy = work.connections; busy > 0;) {
    const int ready = epoll_wait(poller.number(), events.data(), work.connections, 10'000);
    if (ready <= 0) throw std::runtime_error("the server stopped answering");
    const bool more = ReadBootClock() < began + length;
    for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(ready))) {
      Caller& caller = *static_cast<Caller*>(event.data.ptr);
      const ssize_t size = recv(caller.socket.number(), buffer.data(), buffer.size(), 0);
      if (size <= 0) throw std::runtime_error("the server hung up");
      caller.awaited -= caller.Read({buffer.data(), static_cast<std::size_t>(size)}, ids);
      if (caller.awaited == 0) more ? ask(caller) : static_cast<void>(--busy);
    }
  }
  const std::chrono::duration<double> elapsed = ReadBootClock() - began;
  if (ids.size() == 0 || ids.CountDuplicates() > 0) throw std::runtime_error("no ID came, or one came twice");
  return static_cast<double>(ids.size()) / elapsed.count();
}

}  // namespace idlease::bench
