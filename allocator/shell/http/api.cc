#include "allocator/shell/http/api.h"

#include "allocator/core/admin/tokens.h"
#include "allocator/core/store/record_format.h"
#include "allocator/shell/http/allocator_metrics.h"
#include "allocator/shell/http/page.h"
#include "common/api/json.h"
#include "common/api/status_summary.h"
#include "common/ids/setting_flags.h"
#include "common/io/host.h"
#include "common/io/metrics.h"
#include "common/io/program.h"

namespace idlease {
namespace {

// Nothing that such a caller says can be trusted, so it can only be pointed out.
constexpr const char* kUnknownAgent =
    "an agent is calling with a token that this cluster does not know. If this cluster was created in place "
    "of a "
    "lost one, it may be issuing that one's IDs again: see \"A lost cluster\" in docs/runbooks.md. Otherwise "
    "correct that agent's --token-file or --allocator";

constexpr const char* kViewerAsAgent =
    "an agent is calling with a viewer token, which cannot lease. Correct that agent's --token-file";

bool IsRecent(std::optional<BootTime> time) { return time && ReadBootClock() - *time < kStaleAfter; }

// What a token that is limited to some sequences may do with a request: one of these, or a pointer to the
// field that names its sequence.
struct WholeCluster {};  // Nothing.
struct AnyScope {};      // All of it. The reply has nothing of other sequences but their alarms.

template <typename Request, typename Scope>
Result<void> CheckScope(const TokenInfo& token, const Request& request, Scope scope) {
  if (!token.sequences || std::is_same_v<Scope, AnyScope>) return {};
  if constexpr (std::is_member_pointer_v<Scope>) {
    if (const std::optional<std::string> name = request.*scope) return CheckCovers(token, *name);
  }
  return Fail(ErrorCode::kForbidden,
              "the token is limited to the sequences {}, and this is about the whole cluster{}",
              Quote(*token.sequences), std::is_member_pointer_v<Scope> ? "; name a sequence" : "");
}

// Parsed, a value takes up to a hundred bytes, though it can be written in two. A report on kMaxSequences has
// a third of this many.
constexpr std::ptrdiff_t kMaxJsonValues = 1'000'000;

Result<void> CheckValueCount(std::string_view json) {
  const auto starts_value = [](char c) { return c == ',' || c == '[' || c == '{'; };
  if (std::ranges::count_if(json, starts_value) <= kMaxJsonValues) return {};
  return Fail(ErrorCode::kTooLarge, "the body has over {} JSON values, which is the limit", kMaxJsonValues);
}

template <typename Request, typename Scope, typename Handler>
Task<std::string> Serve(Scope scope, Handler handler, std::string body, TokenInfo token) {
  if (Request::kRole != Role::kAdmin) co_await CheckValueCount(body);  // An admin's may quote an archive.
  Request request = co_await FromJson<Request>(std::exchange(body, std::string()));
  co_await CheckScope(token, request, scope);
  const typename Request::Reply reply = co_await handler(std::move(request), token);
  if (Request::kRole == Role::kAdmin)
    Log(fmt::format("the token {} called {}", Quote(token.name), Request::kPath));
  co_return ToJson(reply);
}

Task<ArchiveText> ExportWitness(Recovery& recovery) {
  const WitnessState state = co_await recovery.ExportWitness();
  co_return ArchiveText{EncodeWitness(state)};
}

Task<RecoveryPlan> RecoverWith(Recovery& recovery, Recover request, std::string by) {
  std::vector<WitnessState> witnesses;
  for (const std::string& text : request.witnesses) {
    WitnessState witness = co_await Within("cannot read a witness", DecodeWitness(text));
    witnesses.push_back(std::move(witness));
  }
  co_return co_await recovery.Run(std::move(request), std::move(witnesses), by);
}

}  // namespace

template <typename Request, typename Scope, typename Handler>
void Api::Add(Scope scope, Handler handler) {
  endpoints_[Request::kPath] = {Request::kRole, Request::kMaxBytes,
                                [scope, handler](std::string body, TokenInfo token) {
                                  return Serve<Request>(scope, handler, std::move(body), std::move(token));
                                }};
}

// Each handler takes the request and the caller's token.
Api::Api(Allocator& allocator) : allocator_(allocator) {
  Allocator* const a = &allocator;
  Add<Exchange>(AnyScope(), [a](auto r, auto& t) { return a->Serve(std::move(r), t); });
  Add<GetStatus>(AnyScope(), [this](auto, auto&) { return Assess(); });
  Add<ListAgents>(AnyScope(), [a](auto, auto&) { return a->Agents(); });
  Add<ListAllocators>(AnyScope(), [a](auto, auto&) { return a->members().List(); });
  Add<GetCapacity>(AnyScope(), [a](auto r, auto& t) { return a->capacity().List(r, t); });
  Add<ListSequences>(AnyScope(), [a](auto, auto& t) { return a->sequences().List(t); });

  Add<CreateSequence>(&CreateSequence::name, [a](auto r, auto& t) { return a->Create(r, t.name); });
  Add<ChangeSequence>(&ChangeSequence::name, [a](auto r, auto& t) { return a->Change(r, t.name); });
  Add<ShowSequence>(&ShowSequence::name, [a](auto r, auto&) { return a->sequences().Show(r); });
  Add<Decode>(&Decode::sequence, [a](auto r, auto&) { return a->sequences().Explain(r); });
  Add<ListEvents>(&ListEvents::sequence, [a](auto r, auto& t) { return a->sequences().Events(r, t); });
  Add<ListLeases>(&ListLeases::sequence, [a](auto r, auto&) { return a->leases().Leases(r); });
  Add<ListWorkers>(&ListWorkers::sequence, [a](auto r, auto&) { return a->leases().Workers(r); });
  Add<Whois>(&Whois::sequence, [a](auto r, auto&) { return a->leases().Trace(r); });

  Add<CreateToken>(WholeCluster(), [a](auto r, auto& t) { return a->Create(r, t.name); });
  Add<RevokeToken>(WholeCluster(), [a](auto r, auto& t) { return a->Revoke(r, t.name); });
  Add<ListTokens>(WholeCluster(), [a](auto, auto&) { return a->Tokens(); });
  Add<RetireAllocator>(WholeCluster(), [a](auto r, auto& t) { return a->Retire(r, t.name); });
  Add<BeginBackup>(WholeCluster(), [a](auto r, auto& t) { return a->backups().Begin(r, t.name); });
  Add<ContinueBackup>(WholeCluster(), [a](auto r, auto&) { return a->backups().Continue(std::move(r)); });
  Add<Restore>(WholeCluster(), [a](auto r, auto& t) { return a->restores().Step(std::move(r), t.name); });
  Add<RestorePart>(WholeCluster(), [a](auto r, auto&) { return a->restores().Load(std::move(r)); });
  Add<GetWitness>(WholeCluster(), [a](auto, auto&) { return ExportWitness(a->recovery()); });
  Add<Recover>(WholeCluster(),
               [a](auto r, auto& t) { return RecoverWith(a->recovery(), std::move(r), t.name); });
}

Task<Status> Api::Assess() {
  Status status = co_await allocator_.Assess();
  if (IsRecent(unknown_agent_at_)) {
    status.problems.push_back(Diagnose("unknown_agent", "its token", unknown_agent_cause_));
    Conclude(status);
  }
  co_return status;
}

Result<HttpRoute> Api::RouteMonitoring(const HttpHead& head) const {
  const std::string path = TRY(ParseTarget(head.target)).path;
  if (path == "/metrics") return AnswerWith(AllocatorMetrics(allocator_), MetricsPage::kContentType);
  if (path != "/healthz" && path != "/readyz")
    return Fail(ErrorCode::kNotFound, "there is nothing at {}", Quote(path));
  if (path == "/readyz") TRY(allocator_.Ready());
  return AnswerWith(R"({"ok":true})");
}

Result<HttpRoute> Api::Route(const HttpHead& head) {
  const Target target = TRY(ParseTarget(head.target));
  if (target.path == "/healthz" || target.path == "/readyz") return RouteMonitoring(head);
  if (const PageFile* file = FindPageFile(target.path))
    return AnswerWith(std::string(file->text), file->content_type);
  if (target.path.starts_with("/v") && !target.path.starts_with(kApiPrefix)) {
    return Fail(ErrorCode::kWrongVersion,
                "this allocator, release {}, has the API {}, and the caller asked for {}; upgrade allocators "
                "before agents and the command",
                kVersion, kApiPrefix, Quote(target.path));
  }

  if (head.bearer_token.empty())
    return Fail(ErrorCode::kUnauthorized, "send a token, as `Authorization: Bearer TOKEN`");
  const Result<Token> known = allocator_.Authenticate(head.bearer_token);
  if (target.path == Exchange::kPath &&
      (known ? known->role == Role::kViewer : known.Is(ErrorCode::kUnauthorized))) {
    unknown_agent_cause_ = known ? kViewerAsAgent : kUnknownAgent;
    if (!IsRecent(std::exchange(unknown_agent_at_, ReadBootClock()))) Log(std::string(unknown_agent_cause_));
  }
  const Token token = TRY(known);
  if (target.path == "/metrics") {
    if (token.role != Role::kAgent && !token.sequences) return RouteMonitoring(head);
    return Fail(ErrorCode::kForbidden, "/metrics needs a viewer token for the whole cluster");
  }
  if (target.path == "/v1/backup" || target.path == "/v1/restore") {
    return Fail(
        ErrorCode::kWrongVersion,
        "this allocator, release {}, moves backups in parts, which the command of release 0.1.0 cannot; "
        "upgrade the command",
        kVersion);
  }
  const auto found = endpoints_.find(target.path);
  if (found == endpoints_.end())
    return Fail(ErrorCode::kNotFound, "there is nothing at {}", Quote(target.path));
  const Endpoint& endpoint = found->second;
  if (token.role != Role::kAdmin && token.role != endpoint.role) {
    return Fail(ErrorCode::kForbidden, "{} needs the {} role, and this token has the {} role", target.path,
                NameOf(endpoint.role), NameOf(token.role));
  }
  if (head.method != "POST" && (head.method != "GET" || endpoint.role != Role::kViewer)) {
    return Fail(ErrorCode::kBadMethod, "{} takes POST, not {}", target.path, Quote(head.method));
  }
  // A request without a body has its fields in the query.
  const std::string fields = ToJson(SettingFlags(target.query.begin(), target.query.end()));
  return HttpRoute{.max_body_bytes = endpoint.max_body_bytes,
                   .handle =
                       [this, &endpoint, fields, token](std::string body, Respond respond) {
                         allocator_.Start(
                             endpoint.serve(body.empty() ? std::string(fields) : std::move(body), token),
                             std::move(respond));
                       },
                   .role = token.role};
}

}  // namespace idlease
