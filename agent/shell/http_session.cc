#include "agent/shell/http_session.h"

#include <fmt/compile.h>

#include <boost/beast/http/status.hpp>

#include "agent/shell/agent_metrics.h"
#include "agent/shell/http_request.h"
#include "common/api/json.h"
#include "common/io/address.h"
#include "common/io/metrics.h"

namespace idlease {
namespace {

constexpr std::string_view kText = "text/plain; charset=utf-8";
constexpr std::string_view kJson = "application/json";

struct Style {
  std::string_view content_type;
  std::string_view opening;
  Framing framing;
};
constexpr Style kLines{kText, "", {.after = "\n", .after_last = "\n"}};
constexpr Style kJsonList{
    kJson, R"({"ids":[)", {.before = "\"", .after = "\",", .after_last = "\"]}\n", .escapes = true}};
constexpr Style kLeaf{kText};

// How the present request is to be answered.
struct Manner {
  const Style* style = &kLines;
  std::string_view connection = "Connection: close\r\n";
  bool head_only = false;
  std::string_view version = "HTTP/1.1";  // Empty if it has been written ahead.

  void WriteHead(unsigned status, std::string_view content_type, std::size_t length, Buffer& out) const {
    const std::string_view advice = status == 401                    ? "WWW-Authenticate: Bearer\r\n"
                                    : status == 405                  ? "Allow: GET, POST\r\n"
                                    : status == 429 || status == 503 ? "Retry-After: 1\r\n"
                                                                     : "";
    const std::string_view reason = obsolete_reason(boost::beast::http::int_to_status(status));
    out.EndAt(fmt::format_to(out.Space(kKiB),
                             FMT_COMPILE("{} {} {}\r\nContent-Type: {}\r\nContent-Length: "
                                         "{}\r\nCache-Control: no-store\r\n{}{}\r\n"),
                             version, status, reason, content_type, length, connection, advice));
  }

  void Write(unsigned status, std::string_view content_type, std::string_view body, Buffer& out) const {
    WriteHead(status, content_type, body.size(), out);
    if (!head_only) out.Append(body);
  }

  void WriteFailure(const Failure& failure, Buffer& out) const {
    const ErrorDescription code = Describe(failure.code);
    Write(code.http_status, style->content_type,
          style == &kJsonList ? ToJson(ErrorReply{failure}) + '\n'
                              : fmt::format("{} {}\n", code.resp_prefix, failure.message),
          out);
  }
};

bool ConsumePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

class HttpSession final : public Session {
 public:
  HttpSession(Agent& agent, const Caller& caller) : Session(agent, caller) {}

 private:
  bool Read(std::string_view& input, Turn& turn) override {
    HttpRequest request;
    const Result<std::size_t> length = ReadHttpRequest(input, request);
    if (length && *length == 0) {
      if (request.expects_continue && !std::exchange(continued_, true))
        turn.out.Append("HTTP/1.1 100 Continue\r\n\r\n");
      return false;
    }
    continued_ = false;
    manner_ = {.style = request.wants_json ? &kJsonList : &kLines, .head_only = request.method == "HEAD"};
    if (length && request.keep_alive && !caller().only_watches) {
      input.remove_prefix(*length);
      manner_.connection = request.old_version ? "Connection: keep-alive\r\n" : "";
    } else {
      Close();
    }
    const Result<void> routed = length ? Route(request, turn) : length.error();
    if (!routed) Refuse(routed.error(), turn.out);
    return true;
  }

  Result<void> Route(const HttpRequest& request, Turn& turn) {
    const Target target = TRY(ParseTarget(request.target));
    std::string_view path = target.path;
    if (path == "/healthz" || path == "/readyz") {
      if (path == "/readyz") TRY(Within("not ready", CheckReady(turn)));
      manner_.Write(200, manner_.style->content_type, request.wants_json ? "{\"ok\":true}\n" : "ok\n",
                    turn.out);
      return {};
    }
    if (path == "/metrics") {
      if (!caller().only_watches) TRY(Admit(request));
      manner_.Write(200, MetricsPage::kContentType, AgentMetrics(agent(), turn.now.boot), turn.out);
      return {};
    }
    if (caller().only_watches)
      return Fail(ErrorCode::kNotFound, "this listener has only /metrics, /healthz and /readyz");
    const bool as_leaf =
        ConsumePrefix(path, "/api/segment/get/") || ConsumePrefix(path, "/api/snowflake/get/");
    if (!as_leaf && !ConsumePrefix(path, "/v1/ids/"))
      return Fail(ErrorCode::kNotFound, "there is nothing at {}; IDs come from /v1/ids/NAME", Quote(path));
    TRY(Admit(request));
    if (request.method != "GET" && request.method != "POST")
      return Fail(ErrorCode::kBadMethod, "IDs come from GET or POST, not {}", Quote(request.method));
    if (request.has_body)
      return Fail(ErrorCode::kInvalid, "send no body; the count goes in the query, as ?count=N");

    if (as_leaf) manner_.style = &kLeaf;
    Begin(path, as_leaf ? Form::kRange : Form::kList, as_leaf ? 1 : TRY(CountIn(target)), turn);
    return {};
  }

  // Probes know one status for "not yet", whatever the cause.
  Result<void> CheckReady(const Turn& turn) const {
    const Result<void> ready = agent().CheckReady(turn.now.boot);
    return ready ? ready : Failure{ErrorCode::kUnavailable, ready.error().message};
  }

  Result<void> Admit(const HttpRequest& request) {
    if (caller().user) return {};
    if (NeedsPassword()) {
      if (TryPassword(BearerToken(request.authorization))) return {};
      return Fail(ErrorCode::kUnauthorized,
                  "send the password in the agent's --password-file, as `Authorization: Bearer PASSWORD`");
    }
    // Any web page can point a browser at loopback, and can make its own host name resolve to it.
    if (request.from_browser) return Fail(ErrorCode::kForbidden, "web browsers may not draw IDs; use curl");
    if (request.host.empty() || IsLoopbackAuthority(request.host)) return {};
    return Fail(ErrorCode::kForbidden,
                "the host {} is not localhost or a loopback address; to use other names, give the agent a "
                "--password-file",
                Quote(request.host));
  }

  static Result<std::int64_t> CountIn(const Target& target) {
    std::optional<std::int64_t> count;
    for (const auto& [name, value] : target.query) {
      if (name == "_") continue;  // What some clients add to get past caches.
      if (name != "count" || count)
        return Fail(ErrorCode::kInvalid, "{} does not belong in the query, which takes one count",
                    Quote(name));
      count = TRY(ParseCount(value, kMaxBatch));
    }
    return count.value_or(1);
  }

  const Framing* Answer(const Order& order, Buffer& out) override {
    const Style& style = *manner_.style;
    manner_.WriteHead(200, style.content_type, style.opening.size() + IdWriter::Size(order, style.framing),
                      out);
    out.Append(style.opening);
    return &style.framing;
  }

  void Refuse(const Failure& failure, Buffer& out) override { manner_.WriteFailure(failure, out); }
  void BeginReply(Buffer& out) override { out.Append(std::exchange(manner_.version, "")); }

  Manner manner_;
  bool continued_ = false;  // The unfinished request has been told to send its body.
};

}  // namespace

std::unique_ptr<Session> MakeHttpSession(Agent& agent, const Caller& caller) {
  return std::make_unique<HttpSession>(agent, caller);
}

std::string HttpRefusal(const Failure& failure) {
  Buffer out;
  Manner().WriteFailure(failure, out);
  return std::string(out.text());
}

}  // namespace idlease
