#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/status.h"
#include "common/io/api_client.h"

namespace idlease {

// Longer than an allocator that has just started keeps a command waiting.
inline constexpr Duration kCommandTimeout = 15s;

// One run of a command: what the user typed, and the ways to the allocators and the terminal.
class Invocation {
 public:
  Invocation(const Options& options, std::vector<std::string> arguments)
      : options_(options), arguments_(std::move(arguments)) {}

  const Options& options() const { return options_; }
  // The words after the command's name.
  const std::vector<std::string>& arguments() const { return arguments_; }
  std::optional<std::string> FindArgument(std::size_t index) const;
  bool json() const { return options_.Has("json"); }

  Result<std::vector<Url>> Allocators();

  template <typename Request, typename Reply = typename Request::Reply>
  Result<Reply> CallAt(std::size_t allocator, const Request& request, Duration timeout = kCommandTimeout) {
    TRY(CheckAnswers(allocator));
    Result<Reply> reply = client_->Await(allocator, request, timeout);
    if (!reply.Is(ErrorCode::kUnreachable)) heard_at_ = loop_.ReadClocks().boot;
    return reply;
  }

  // Tries each allocator until one can answer. Every request is safe to repeat.
  template <typename Request, typename Reply = typename Request::Reply>
  Result<Reply> Call(const Request& request, Duration timeout = kCommandTimeout) {
    const std::size_t count = TRY(Allocators()).size();
    std::optional<Failure> failure;
    for (std::size_t tries = 0; tries < count; ++tries, allocator_ = (allocator_ + 1) % count) {
      const bool is_sent = static_cast<bool>(CheckAnswers(allocator_));
      const BootTime deadline = loop_.ReadClocks().boot + timeout;
      Result<Reply> reply = CallAt(allocator_, request, timeout);
      if (!reply.Is(ErrorCode::kUnreachable) && !reply.Is(ErrorCode::kUnavailable) &&
          !reply.Is(ErrorCode::kFrozen))
        return reply;
      if (Request::kRole == Role::kAdmin && is_sent && reply.Is(ErrorCode::kUnreachable) &&
          loop_.ReadClocks().boot >= deadline)
        return MayYetBeApplied(reply.error());
      if (!failure || failure->code == ErrorCode::kUnreachable) failure = reply.error();
    }
    return *failure;
  }

  // Asks every allocator at once.
  Result<Status> GatherStatus();

  // Prints `value` as JSON, or as `format` writes it for people.
  template <typename T, typename Format>
  Result<void> Show(const T& value, Format format) const {
    return Print(json() ? ToJson(value) + '\n' : format(value));
  }
  static Result<void> Print(std::string_view text);
  // To stderr, so that it never mixes with the result.
  static void Remark(std::string_view text);

  // Shows the effect of a change that cannot be undone, and asks.
  Result<void> Confirm(std::string_view effect) const;

  // Makes the exit status 1, though the command has printed its result.
  void MarkUnhealthy() { healthy_ = false; }
  bool healthy() const { return healthy_; }

 private:
  // Fails for an allocator that hangs while another answers. It is sent no request, since it would cost the
  // whole timeout, and would apply a change whenever it woke, perhaps after a later one.
  Result<void> CheckAnswers(std::size_t allocator);
  static Failure MayYetBeApplied(const Failure& timeout);

  const Options& options_;
  std::vector<std::string> arguments_;
  EventLoop loop_;
  std::optional<ApiClient> client_;
  std::vector<Result<void>> answering_;  // By allocator.
  BootTime heard_at_;
  std::size_t allocator_ = 0;
  bool healthy_ = true;
};

}  // namespace idlease
