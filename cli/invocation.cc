#include "cli/invocation.h"

#include <unistd.h>

#include <iostream>

#include "common/api/status_summary.h"
#include "common/io/files.h"

namespace idlease {

std::optional<std::string> Invocation::FindArgument(std::size_t index) const {
  return index < arguments_.size() ? std::optional(arguments_[index]) : std::nullopt;
}

Result<std::vector<Url>> Invocation::Allocators() {
  if (!client_) {
    ApiAccess access = TRY(ApiAccess::From(options_));
    client_.emplace(loop_, std::move(access));
  }
  return client_->allocators();
}

Result<void> Invocation::CheckAnswers(std::size_t allocator) {
  if (TRY(Allocators()).size() == 1) return {};
  if (answering_.empty() || loop_.ReadClocks().boot - heard_at_ >= kReachabilityLife) {
    answering_ = client_->SoundOut(kCommandTimeout, kStragglerWait);
    heard_at_ = loop_.ReadClocks().boot;
  }
  return answering_[allocator];
}

// To succeed through another allocator would hide that this one still holds the request.
Failure Invocation::MayYetBeApplied(const Failure& timeout) {
  return Fail(
      ErrorCode::kUnreachable,
      "{}. It has the request, and may still carry it out when it wakes; restart that allocator, and then "
      "repeat the command",
      timeout.message);
}

Result<Status> Invocation::GatherStatus() {
  const std::vector<Url> allocators = TRY(Allocators());
  std::vector<Result<Status>> statuses =
      client_->AwaitAll(GetStatus(), kCommandTimeout, kStatusStragglerWait);
  std::vector<StatusReply> replies;
  replies.reserve(allocators.size());
  for (std::size_t i = 0; i < allocators.size(); ++i)
    replies.push_back({allocators[i].address.Text(), std::move(statuses[i])});
  return MergeStatuses(std::move(replies));
}

Result<void> Invocation::Print(std::string_view text) { return WriteAll(STDOUT_FILENO, text, "the output"); }

void Invocation::Remark(std::string_view text) { std::cerr << text << '\n'; }

Result<void> Invocation::Confirm(std::string_view effect) const {
  if (options_.Has("yes")) {
    if (!json()) Remark(effect);
    return {};
  }
  if (isatty(STDIN_FILENO) == 0) {
    return Fail(ErrorCode::kRefused,
                "{}\nThis cannot be undone, and there is no terminal to ask on; add --yes to go ahead",
                effect);
  }
  std::cerr << effect << "\nThis cannot be undone. Go ahead? [y/N] ";
  std::string line;
  std::getline(std::cin, line);
  const std::string answer = Lower(Trim(line));
  if (answer == "y" || answer == "yes") return {};
  return Fail(ErrorCode::kRefused, "nothing was changed");
}

}  // namespace idlease
