#include "allocator/shell/stores/zookeeper/resolver.h"

#include <netdb.h>

#include <array>
#include <mutex>
#include <system_error>
#include <thread>

namespace idlease {
namespace {

constexpr Duration kFirstAnswerWait = 5s;     // After this, the silence is reported.
constexpr Duration kFreshAnswerWait = 200ms;  // After this, the last answer will do.

struct Answer {
  int status = 0;  // Of getaddrinfo.
  std::vector<std::string> addresses;
};

Answer LookUp(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  Answer answer{getaddrinfo(host.c_str(), nullptr, &hints, &first)};
  if (answer.status != 0) return answer;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0,
                    NI_NUMERICHOST) == 0)
      answer.addresses.emplace_back(text.data());
  }
  freeaddrinfo(first);
  return answer;
}

}  // namespace

struct Resolver::State {
  void Accept(const Answer& answer) {
    looking = false;
    if (!answer.addresses.empty()) {
      known = answer.addresses;
    } else if (!known || answer.status != EAI_AGAIN) {
      known =
          Fail(ErrorCode::kUnavailable, "its name does not resolve ({}); check the name, and this host's DNS",
               gai_strerror(answer.status));
    }
    Future<>(answered).Set();
  }

  std::mutex mutex;
  EventLoop* loop = nullptr;  // Under `mutex`. Null once the resolver is gone.

  // These belong to the loop's thread.
  bool looking = false;
  Result<std::vector<std::string>> known =
      Fail(ErrorCode::kUnavailable, "DNS has not answered for its name within {}; check this host's DNS",
           FormatDuration(kFirstAnswerWait));
  Future<> answered;
};

Resolver::Resolver(EventLoop& loop, std::string host)
    : host_(std::move(host)), state_(std::make_shared<State>()) {
  state_->loop = &loop;
}

Resolver::~Resolver() {
  const std::lock_guard lock(state_->mutex);
  state_->loop = nullptr;
}

Task<std::vector<std::string>> Resolver::Addresses() {
  if (!state_->looking) co_await StartLookup();
  state_->answered = Timer(*state_->loop, state_->known ? kFreshAnswerWait : kFirstAnswerWait);
  co_await state_->answered.Wait();
  co_return co_await state_->known;
}

Result<void> Resolver::StartLookup() try {
  std::thread([host = host_, state = state_] {
    const Answer answer = LookUp(host);
    const std::lock_guard lock(state->mutex);
    if (state->loop != nullptr) state->loop->Post([state, answer] { state->Accept(answer); });
  }).detach();
  state_->looking = true;
  return {};
} catch (const std::system_error& error) {
  return Fail(ErrorCode::kUnavailable, "cannot start a thread to look up its name: {}", error.what());
}

}  // namespace idlease
