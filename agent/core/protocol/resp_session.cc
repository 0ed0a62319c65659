#include "agent/core/protocol/resp_session.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/base/text.h"

namespace idlease {
namespace {

// Clients choose their features by this, and it is the version that brought LPOP with a count.
constexpr std::string_view kRedisVersion = "6.2.0";

constexpr Framing kBulkStrings{.after = "\r\n", .after_last = "\r\n", .bulk = true};
constexpr Framing kWords{.after = " ", .after_last = "\r\n"};

// `lower` is in lower case.
bool IsWord(std::string_view word, std::string_view lower) {
  return std::ranges::equal(word, lower,
                            [](char a, char b) { return (a >= 'A' && a <= 'Z' ? a + 'a' - 'A' : a) == b; });
}

// A web page can make a browser post to any port, with commands in the body.
bool IsHttp(const resp::RespCommand& command) {
  return command.size == 3 && command.words[2].starts_with("HTTP/");
}

std::string UnknownCommand(std::string_view command) {
  return fmt::format("unknown command {}; IDs come from LPOP, INCR, INCRBY and ID.RANGE", Quote(command));
}

}  // namespace

struct RespSession::Call {
  resp::RespCommand command;
  resp::Writer out;
  Turn& turn;
};

struct RespSession::Handler {
  enum Trait { kBeforeAuth = 1, kNotQueued = 2 };

  std::string_view name;
  std::size_t least_words;
  std::size_t most_words;
  std::string_view usage;
  void (*run)(RespSession&, Call&);
  int traits = 0;
};

const RespSession::Handler* RespSession::FindHandler(std::string_view name) {
  using S = RespSession;
  using enum Handler::Trait;
  constexpr auto kEcho = [](S&, Call& call) {
    call.command.size == 1 ? call.out.Status("PONG") : call.out.Bulk(call.command.words[1]);
  };
  constexpr auto kSelect = [](S&, Call& call) {
    call.command.words[1] == "0" ? call.out.Status("OK") : call.out.Error("ERR", "there is only database 0");
  };
  // A caller of these expects a value, and some clients would turn a plain ERR into a false one.
  constexpr auto kMisuse = [](S&, Call& call) {
    call.out.Error("NOPERM", fmt::format("{} issues no IDs; use LPOP", Quote(call.command.words[0])));
  };
  constexpr std::size_t kAny = kMaxFrameArguments;
  static constexpr auto kHandlers = std::to_array<Handler>({
      {"lpop", 2, 3, "LPOP name [count]", [](S& s, Call& c) { s.Issue(c, Form::kList, kMaxBatch); }},
      {"incr", 2, 2, "INCR name", [](S& s, Call& c) { s.Issue(c, Form::kInteger, 1); }},
      {"incrby", 3, 3, "INCRBY name count", [](S& s, Call& c) { s.Issue(c, Form::kInteger, kMaxRun); }},
      {"id.range", 3, 3, "ID.RANGE name count", [](S& s, Call& c) { s.Issue(c, Form::kRange, kMaxRun); }},
      {"id.run", 3, 3, "ID.RUN name count", [](S& s, Call& c) { s.Issue(c, Form::kRun, kMaxRun); }},
      {"id.saferun", 3, 3, "ID.SAFERUN name count",
       [](S& s, Call& c) { s.Issue(c, Form::kSafeRun, kMaxRun); }},
      {"id.text", 3, 3, "ID.TEXT name count", [](S& s, Call& c) { s.Issue(c, Form::kSome, kMaxBatch); }},
      {"id.ready", 1, 1, "ID.READY", [](S& s, Call& c) { s.IdReady(c); }},
      {"multi", 1, 1, "MULTI", [](S& s, Call& c) { s.Multi(c); }, kNotQueued},
      {"exec", 1, 1, "EXEC", [](S& s, Call& c) { s.Exec(c); }, kNotQueued},
      {"discard", 1, 1, "DISCARD", [](S& s, Call& c) { s.Discard(c); }, kNotQueued},
      {"auth", 2, 3, "AUTH [user] password", [](S& s, Call& c) { s.Auth(c); }, kBeforeAuth},
      {"hello", 1, 7, "HELLO [2|3 [AUTH user password]]", [](S& s, Call& c) { s.Hello(c); }, kBeforeAuth},
      {"quit", 1, kAny, "", [](S& s, Call& c) { s.Quit(c); }, kBeforeAuth | kNotQueued},
      {"ping", 1, 2, "PING [text]", kEcho},
      {"echo", 2, 2, "ECHO text", kEcho},
      {"select", 2, 2, "SELECT 0", kSelect},
      {"info", 1, kAny, "", [](S& s, Call& c) { s.Info(c); }},
      {"client", 2, kAny, "CLIENT ID|SETNAME|SETINFO", [](S& s, Call& c) { s.Client(c); }},
      {"get", 1, kAny, "", kMisuse},
      {"rpop", 1, kAny, "", kMisuse},
      {"blpop", 1, kAny, "", kMisuse},
      {"brpop", 1, kAny, "", kMisuse},
      {"spop", 1, kAny, "", kMisuse},
      {"hincrby", 1, kAny, "", kMisuse},
      {"incrbyfloat", 1, kAny, "", kMisuse},
      {"decr", 1, kAny, "", kMisuse},
      {"decrby", 1, kAny, "", kMisuse},
  });
  const auto* found =
      std::ranges::find_if(kHandlers, [&](const Handler& handler) { return IsWord(name, handler.name); });
  return found == kHandlers.end() ? nullptr : found;
}

std::string RespSession::Preamble() const {
  std::string preamble = resp3_ ? "HELLO 3\n" : "";
  if (transaction_)
    preamble.append("MULTI\n").append(transaction_->spoiled_by() ? "REFUSED-BEFORE-A-TAKEOVER\n"
                                                                 : transaction_->frames());
  return preamble;
}

bool RespSession::Read(std::string_view& input, Turn& turn) {
  const bool replaying = !replay_.empty();
  std::string_view& source = replaying ? replay_ : input;
  Call call{.out = resp::Writer(turn.out), .turn = turn};
  const Result<std::size_t> length = resp::ReadCommand(source, call.command);
  if (length && *length == 0) return false;
  if (!length || IsHttp(call.command)) {
    // Nothing shows where the next command starts.
    call.out.Error("ERR", "Protocol error: " +
                              (length ? "this is the Redis protocol, not HTTP" : length.error().message));
    Close();
    return true;
  }
  if (call.command.size > 0) Execute(call, source.substr(0, *length));
  source.remove_prefix(*length);
  if (replaying && replay_.empty()) transaction_.reset();
  return true;
}

void RespSession::Execute(Call& call, std::string_view frame) {
  const Handler* handler = FindHandler(call.command.words[0]);
  if (!IsTrusted() && (handler == nullptr || (handler->traits & Handler::kBeforeAuth) == 0))
    return Reject(call, "NOAUTH", "send AUTH with the password in the agent's --password-file");
  if (handler == nullptr) return Reject(call, "ERR", UnknownCommand(call.command.words[0]));
  if (call.command.size < handler->least_words || call.command.size > handler->most_words)
    return Reject(call, "BADCOUNT", fmt::format("wrong number of arguments; write {}", handler->usage));
  if (!IsQueueing() || (handler->traits & Handler::kNotQueued) != 0) return handler->run(*this, call);

  const Result<void> queued = transaction_->Add(frame, agent().budget());
  queued ? call.out.Status("QUEUED")
         : Reject(call, Describe(queued.error().code).resp_prefix, queued.error().message);
}

void RespSession::Reject(Call& call, std::string_view prefix, std::string message) {
  call.out.Error(prefix, message);
  if (transaction_) transaction_->Spoil(std::move(message));
}

void RespSession::Issue(Call& call, Form form, std::int64_t most) {
  has_count_ = call.command.size == 3;
  const Result<std::int64_t> count = has_count_ ? ParseCount(call.command.words[2], most) : 1;
  count ? Begin(call.command.words[1], form, *count, call.turn) : Refuse(count.error(), call.turn.out);
}

const Framing* RespSession::Answer(const Order& order, Buffer& buffer) {
  resp::Writer out(buffer);
  const std::string_view freshness = order.timed ? "timed" : "lasting";
  switch (order.form) {
    case Form::kList:
      if (std::exchange(array_begun_, false)) {
        buffer.Append(fmt::format("{}\r\n", order.count));
      } else if (has_count_) {
        out.Array(order.count);
      }
      return &kBulkStrings;
    case Form::kInteger:
      out.Integer(order.runs[0].Last());
      break;
    case Form::kRange:
      out.Array(2);
      for (const std::int64_t id : {order.runs[0].first, order.runs[0].Last()})
        out.Bulk(fmt::format_int(id).c_str());
      break;
    case Form::kRun:
    case Form::kSafeRun: {
      fmt::memory_buffer line;
      fmt::format_to(fmt::appender(line), "{} {} {} {}", freshness, order.taken, order.runs[0].first,
                     order.runs[0].step);
      out.Status({line.data(), line.size()});
      break;
    }
    case Form::kSome:
      buffer.Append(fmt::format("+{} {} ", freshness, order.taken));
      return &kWords;
  }
  return nullptr;
}

void RespSession::Refuse(const Failure& failure, Buffer& out) {
  if (std::exchange(array_begun_, false)) out.Append("1\r\n");  // The error is its one element.
  resp::Writer(out).Error(Describe(failure.code).resp_prefix, failure.message);
}

void RespSession::BeginReply(Buffer& out) {
  if (has_count_ && !std::exchange(array_begun_, true)) out.Append("*");
}

void RespSession::IdReady(Call& call) {
  const Result<void> ready = agent().CheckReady(call.turn.now.boot);
  ready ? call.out.Status("OK") : Refuse(ready.error(), call.turn.out);
}

void RespSession::Auth(Call& call) {
  if (LogIn(call, call.command.words[call.command.size - 1])) call.out.Status("OK");
}

// There are no users, so any name will do.
bool RespSession::LogIn(Call& call, std::string_view password) {
  if (TryPassword(password)) return true;
  call.out.Error("WRONGPASS", caller().password.empty()
                                  ? "the agent has no --password-file, so send no password"
                                  : "this is not the password in the agent's --password-file");
  return false;
}

void RespSession::Hello(Call& call) {
  resp::Writer& out = call.out;
  const auto& [words, size] = call.command;
  if (size > 1 && words[1] != "2" && words[1] != "3")
    return out.Error("NOPROTO", "the protocol versions are 2 and 3");
  for (std::size_t at = 2; at < size; at += 2) {
    if (IsWord(words[at], "auth") && at + 2 < size) {
      if (!LogIn(call, words[++at + 1])) return;
    } else if (!IsWord(words[at], "setname") || at + 1 == size) {
      return out.Error("ERR", "write HELLO [2|3 [AUTH user password] [SETNAME name]]");
    }
  }
  if (!IsTrusted()) return out.Error("NOAUTH", "write HELLO 3 AUTH default PASSWORD, or send AUTH first");
  if (size > 1) resp3_ = words[1] == "3";

  out.Map(7, resp3_);
  for (const std::string_view word :
       std::to_array<std::string_view>({"server", "idlease", "version", kRedisVersion, "mode", "standalone",
                                        "role", "master", "proto"})) {
    out.Bulk(word);
  }
  out.Integer(resp3_ ? 3 : 2);
  out.Bulk("id");
  out.Integer(caller().number);
  out.Bulk("modules");
  out.Array(0);
}

void RespSession::Info(Call& call) {
  call.out.Bulk(
      fmt::format("# Server\r\nredis_version:{}\r\nredis_mode:standalone\r\nidlease_version:{}\r\n\r\n"
                  "# Persistence\r\nloading:0\r\n\r\n# Replication\r\nrole:master\r\n",
                  kRedisVersion, agent().identity().version));
}

void RespSession::Client(Call& call) {
  const std::string_view verb = call.command.words[1];
  if (IsWord(verb, "id")) return call.out.Integer(caller().number);
  if (IsWord(verb, "setname") || IsWord(verb, "setinfo")) return call.out.Status("OK");
  call.out.Error("ERR", UnknownCommand(fmt::format("CLIENT {}", verb)));
}

void RespSession::Multi(Call& call) {
  if (transaction_) return call.out.Error("ERR", "MULTI calls can not be nested");
  transaction_ = std::make_unique<Transaction>();
  call.out.Status("OK");
}

// The commands then run as a pipeline would. Other callers may get IDs between them.
void RespSession::Exec(Call& call) {
  if (!transaction_) return call.out.Error("ERR", "EXEC without MULTI");
  if (const std::optional<std::string>& cause = transaction_->spoiled_by()) {
    call.out.Error("EXECABORT", "no command of the transaction ran, because of this one: " + *cause);
  } else {
    call.out.Array(transaction_->size());
    replay_ = transaction_->frames();
  }
  if (replay_.empty()) transaction_.reset();
}

void RespSession::Discard(Call& call) {
  transaction_ ? call.out.Status("OK") : call.out.Error("ERR", "DISCARD without MULTI");
  transaction_.reset();
}

void RespSession::Quit(Call& call) {
  call.out.Status("OK");
  Close();
}

}  // namespace idlease
