// The commands that get IDs from the local agent, and take them apart.
#include <thread>

#include "cli/agent_client.h"
#include "cli/command.h"
#include "cli/table.h"
#include "common/shell/host.h"

namespace idlease {
namespace {

struct Decoded : SnowflakeParts {
  std::int64_t id = 0;
};

}  // namespace

template <>
struct json::Codec<Decoded> {
  static Value Write(const Decoded& from) {
    return {{"id", json::Write(from.id)},
            {"time", json::Write(from.time)},
            {"datacenter", from.datacenter},
            {"worker", from.worker},
            {"counter", from.counter}};
  }
};

namespace {

// Appends the next reply's IDs to `text`, each between `before` and `after`.
Result<void> ReceiveIds(AgentClient& agent, std::int64_t count, std::string_view before, char after,
                        std::string& text) {
  const resp::Reply head = TRY(agent.Receive());
  if (head.type != '*' || ToInteger(head.text) != count)
    return Fail(Code::kUnreachable, "the socket is not an idlease agent's");
  for (std::int64_t i = 0; i < count; ++i) {
    const resp::Reply id = TRY(agent.Receive());
    text.append(before).append(id.text).push_back(after);
  }
  return {};
}

Result<void> Next(Invocation& call) {
  const std::string& name = call.arguments()[0];
  const std::int64_t count =
      TRY(call.options().Get("count", [](std::string_view text) { return ParseInteger(text, 1); }));
  if (!CheckSequenceName(name)) return NoSuchSequence(name);
  AgentClient agent = TRY(AgentClient::Connect(TRY(call.options().Require("socket-dir")), kCommandTimeout));

  // Batches grow while they come quickly, since a layout may make as few as two IDs a second.
  std::int64_t batch = 16;
  std::string text;
  for (std::int64_t printed = 0; printed < count;) {
    batch = std::min(batch, count - printed);
    const BootTime began = ReadBootClock();
    text.clear();
    TRY(agent.Send({"LPOP", name, std::to_string(batch)}));
    const Result<void> received =
        ReceiveIds(agent, batch, call.json() ? ",\"" : "", call.json() ? '"' : '\n', text);
    if (received.Is(Code::kExhausted) && printed > 0 &&
        batch > 1) {  // Print all that is left, then the error.
      batch /= 2;
      continue;
    }
    if (!received && call.json() && printed > 0) TRY(Invocation::Print("]}\n"));
    TRY(received);
    if (call.json() && printed == 0) text.replace(0, 1, R"({"ids":[)");
    TRY(Invocation::Print(text));
    printed += batch;
    if (ReadBootClock() - began < 100ms) batch = std::min(4 * batch, kMaxBatch);
  }
  return Invocation::Print(call.json() ? "]}\n" : "");
}

Result<void> Wait(Invocation& call) {
  const Duration timeout = TRY(call.options().Get("timeout", ParseDuration));
  const Path socket_dir = TRY(call.options().Require("socket-dir"));
  const auto ask = [&]() -> Result<void> {
    AgentClient agent = TRY(AgentClient::Connect(socket_dir, 1s));
    TRY(agent.Send({"ID.READY"}));
    TRY(agent.Receive());
    return {};
  };
  for (const BootTime deadline = ReadBootClock() + timeout;; std::this_thread::sleep_for(10ms)) {
    Result<void> ready = ask();
    if (ready) return Invocation::Print(call.json() ? "{\"ready\":true}\n" : "");
    if (ready.Is(Code::kInvalid)) return ready;
    if (ReadBootClock() >= deadline)
      return Within(fmt::format("not ready after {}", FormatDuration(timeout)), ready);
  }
}

Result<Settings> SettingsToDecode(Invocation& call) {
  SettingFlags flags = GivenSettings(call.options());
  if (flags.empty() == (call.arguments().size() == 1)) {
    return Fail(Code::kInvalid, "write `idlease decode NAME ID`, or `idlease decode --layout LAYOUT ID`");
  }
  if (flags.empty()) return TRY(call.Call(ShowSequence{.name = call.arguments()[0]})).settings;
  flags["kind"] = NameOf(Kind::kSnowflake);
  return ParseSettings(flags);
}

Result<void> Decode(Invocation& call) {
  const std::int64_t id = TRY(Within("the ID", ParseInteger(call.arguments().back(), 0)));
  const Settings settings = TRY(SettingsToDecode(call));
  if (settings.snowflake() == nullptr) {
    return Fail(Code::kRefused, "IDs of {0} are plain numbers; `idlease whois {0} {1}` tells who held one",
                call.arguments()[0], id);
  }
  return call.Show(Decoded{TRY(settings.snowflake()->layout.Decode(id)), id}, [](const Decoded& parts) {
    Table table;
    table.Row("id", parts.id).Row("time", parts.time).Row("datacenter", parts.datacenter);
    return table.Row("worker", parts.worker).Row("counter", parts.counter).Render();
  });
}

}  // namespace

Commands IdCommands() {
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
      {"decode", "[NAME] ID", "show the fields of a Snowflake ID; with --layout, offline",
       FlagsForSettings({"layout", "epoch", "bits", "tick"}), Decode},
  };
}

}  // namespace idlease
