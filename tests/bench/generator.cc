#include "tests/bench/generator.h"

#include <sys/socket.h>

#include <deque>

#include "agent/core/protocol/resp.h"
#include "common/io/unix_socket.h"
#include "tests/support/must.h"
#include "tests/support/proxy.h"

namespace idlease::bench {
namespace {

using Clock = std::chrono::steady_clock;

struct Caller {
  // Returns how many replies have come.
  int Poll(Harvest& harvest) {
    static std::vector<char> buffer(4 * kTurnBytes);
    const ssize_t size = recv(socket.number(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size == 0) throw std::runtime_error("the server hung up");
    return size < 0 ? 0 : replies.Read({buffer.data(), static_cast<std::size_t>(size)}, harvest);
  }

  Descriptor socket;
  Replies replies;
  int awaited = 0;
  std::deque<Clock::time_point> due;
};

std::vector<Caller> Connect(const Server& server, const Work& work) {
  std::vector<Caller> callers;
  while (std::ssize(callers) < work.connections) callers.push_back({server.connect(), Replies(work.expect)});
  return callers;
}

}  // namespace

Server AtSocket(const Path& socket, pid_t pid) {
  return {[socket] { return Must(ConnectUnix(socket, 10s)); }, pid};
}

std::string RespRequest(const Words& words) {
  Buffer request;
  resp::Writer(request).Array(std::ssize(words));
  for (const std::string& word : words) resp::Writer(request).Bulk(word);
  return std::string(request.text());
}

std::string HttpGet(std::string_view target) {
  return fmt::format("GET {} HTTP/1.1\r\nHost: localhost\r\nUser-Agent: bench\r\nAccept: */*\r\n\r\n",
                     target);
}

Round Generate(const Server& server, const Work& work) {
  std::vector<Caller> callers = Connect(server, work);
  Harvest harvest;
  if (work.expect == Expect::kTexts) {  // Touched now, so that no page fault is timed.
    harvest.hashes.resize(8'000'000);
    harvest.hashes.clear();
  }
  std::string batch;
  std::size_t sent = 0;
  const Seconds cpu_before = CpuTime(server.pid);
  const Clock::time_point began = Clock::now();
  for (bool busy = true; busy;) {
    const auto spent = Clock::now() - began;
    if (spent > kRoundLength + 20s) throw std::runtime_error("the server stopped answering");
    busy = spent < kRoundLength;
    for (Caller& caller : callers) {
      if (caller.awaited > 0) caller.awaited -= caller.Poll(harvest);
      if (caller.awaited == 0 && spent < kRoundLength) {
        if (batch.empty() || work.requests.size() > 1) {
          batch.clear();
          for (int i = 0; i < work.pipeline; ++i)
            batch += work.requests[(sent + static_cast<std::size_t>(i)) % work.requests.size()];
        }
        CHECK(test::SendAll(caller.socket, batch));
        sent += static_cast<std::size_t>(caller.awaited = work.pipeline);
      }
      busy |= caller.awaited > 0;
    }
  }
  const Seconds elapsed = Clock::now() - began;
  const Seconds cpu = CpuTime(server.pid) - cpu_before;
  return {static_cast<double>(harvest.Verify()) / elapsed.count(),
          1e6 * cpu.count() / static_cast<double>(sent)};
}

std::vector<double> GenerateSteadily(const Server& server, const Work& work, int per_second, Duration length,
                                     const std::function<void(Seconds)>& meanwhile) {
  std::vector<Caller> callers = Connect(server, work);
  Harvest harvest;
  const auto total = static_cast<std::size_t>(per_second * (length / 1s));
  std::vector<double> micros(total);
  micros.clear();
  const Clock::time_point began = Clock::now();
  for (std::size_t sent = 0; micros.size() < total;) {
    if (const auto due = began + std::chrono::nanoseconds(1s) / per_second * static_cast<std::int64_t>(sent);
        sent < total && Clock::now() >= due) {
      Caller& caller = callers[sent % callers.size()];
      CHECK(test::SendAll(caller.socket, work.requests[sent % work.requests.size()]));
      caller.due.push_back(due);
      if (++sent % static_cast<std::size_t>(per_second / 100) == 0) meanwhile(due - began);
    }
    for (Caller& caller : callers) {
      for (int replies = caller.due.empty() ? 0 : caller.Poll(harvest); replies > 0;
           --replies, caller.due.pop_front())
        micros.push_back(1e6 * Seconds(Clock::now() - caller.due.front()).count());
    }
  }
  harvest.Verify();

  return micros;
}

}  // namespace idlease::bench
