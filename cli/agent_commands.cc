// The commands that talk to the local agent.
#include <thread>

#include "cli/command.h"
#include "client/link.h"
#include "common/base/names.h"
#include "common/io/host.h"

namespace idlease {
namespace {

// Turns what the link throws into a failure with the same exit status.
template <typename Action>
Result<void> OverLink(Action action) try {
  return action();
} catch (const Error& error) {
  const ErrorCode code = error.status() == IDLEASE_UNREACHABLE ? ErrorCode::kUnreachable
                         : error.status() == IDLEASE_INVALID   ? ErrorCode::kInvalid
                         : error.status() == IDLEASE_NOSEQ     ? ErrorCode::kNoSequence
                         : error.status() == IDLEASE_EXHAUSTED ? ErrorCode::kExhausted
                         : error.status() == IDLEASE_PAUSED    ? ErrorCode::kPaused
                         : error.status() == IDLEASE_THROTTLED ? ErrorCode::kThrottled
                         : error.status() == IDLEASE_NOPERM    ? ErrorCode::kForbidden
                                                               : ErrorCode::kUnavailable;
  return Failure{code, error.what()};
}

// Appends IDs that have spaces between them.
void AppendAsJson(std::string_view ids, std::string& text) {
  json::Value list = boost::json::array();
  for (const std::string_view id : Split(ids, ' ')) list.get_array().emplace_back(id);
  const std::string items = json::Serialize(list);
  text.append(items, 1, items.size() - 2);
}

Result<void> Next(Invocation& call) {
  const std::string& name = call.arguments()[0];
  const auto count = static_cast<std::uint64_t>(
      TRY(call.options().Get("count", [](std::string_view text) { return ParseInteger(text, 1); })));
  if (!CheckSequenceName(name)) return NoSuchSequence(name);
  const std::string socket_dir = TRY(call.options().Require("socket-dir"));

  client::Link link;
  std::uint64_t received = 0;
  std::string text;
  const auto ask = [&] {
    link.Send({"ID.TEXT", name, std::to_string(std::min(count - received, client::Link::kMostTexts))});
  };
  const auto print_batch = [&]() -> Result<void> {
    const client::Batch batch = client::Batch::Parse(link.Receive(client::ReadClock() + kCommandTimeout));
    text = !call.json() ? "" : received == 0 ? R"({"ids":[)" : ",";
    received += batch.count;
    if (received < count) ask();  // The agent works on it while this one is printed.
    if (call.json()) {
      AppendAsJson(batch.words, text);
    } else {
      text = Replace(batch.words, ' ', '\n') + '\n';
    }
    return Invocation::Print(text);
  };

  Result<void> outcome = OverLink([&]() -> Result<void> {
    link.Open(socket_dir);
    ask();
    return {};
  });
  while (outcome && received < count) {
    outcome = OverLink(print_batch);
    if (!outcome.Is(ErrorCode::kThrottled)) continue;
    std::this_thread::sleep_for(20ms);  // It keeps to the sequence's --max-rate.
    ask();
    outcome = {};
  }
  if (call.json() && received > 0) TRY(Invocation::Print("]}\n"));
  return outcome;
}

Result<void> Wait(Invocation& call) {
  const Duration timeout = TRY(call.options().Get("timeout", ParseDuration));
  const std::string socket_dir = TRY(call.options().Require("socket-dir"));
  client::Link link;
  for (const BootTime deadline = ReadBootClock() + timeout;; std::this_thread::sleep_for(10ms)) {
    Result<void> ready = OverLink([&]() -> Result<void> {
      link.Open(socket_dir);
      link.Send({"ID.READY"});
      link.Receive(client::ReadClock() + 1s);
      return {};
    });
    if (ready) return Invocation::Print(call.json() ? "{\"ready\":true}\n" : "");
    if (ready.Is(ErrorCode::kInvalid)) return ready;
    if (ReadBootClock() >= deadline)
      return Within(fmt::format("not ready after {}", FormatDuration(timeout)), ready);
  }
}

}  // namespace

Commands AgentCommands() {
  return {
      {"next",
       "NAME",
       "print IDs from the local agent, one a line",
       {{"count", "COUNT", "how many", "1", false, 'n'}},
       Next},
      {"wait",
       "",
       "wait until the local agent is ready",
       {{"timeout", "DURATION", "give up after this", "30s"}},
       Wait},
  };
}

}  // namespace idlease
