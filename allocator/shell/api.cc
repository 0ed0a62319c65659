#include "allocator/shell/api.h"

#include "allocator/core/record_format.h"
#include "common/core/json.h"
#include "common/shell/program.h"

namespace idlease {
namespace {

template <typename Request, typename Handler>
Task<std::string> Serve(Handler handler, std::string body, std::string by) {
  Request request = co_await FromJson<Request>(std::exchange(body, std::string()));
  const typename Request::Reply reply = co_await handler(std::move(request), by);
  if (Request::kRole == Role::kAdmin) Log(fmt::format("the token {} called {}", Quote(by), Request::kPath));
  co_return ToJson(reply);
}

template <typename Header>
Task<ArchiveText> Encode(Task<Archive<Header>> task) {
  const Archive<Header> archive = co_await std::move(task);
  co_return ArchiveText{EncodeArchive(archive)};
}

Task<RestoreSummary> RestoreFrom(Backups& backups, Restore request, std::string by) {
  Result<Backup> backup = DecodeArchive<BackupHeader>(std::exchange(request.backup, std::string()));
  if (!backup) co_yield Fail(Code::kRefused, "cannot read the backup: {}", backup.error().message);
  co_return co_await backups.Load(*std::move(backup), request.apply, by);
}

Task<RecoveryPlan> RecoverWith(Recovery& recovery, Recover request, std::string by) {
  std::vector<Testimony> witnesses;
  for (const std::string& text : request.witnesses) {
    Testimony witness = co_await Within("cannot read a witness", DecodeArchive<WitnessHeader>(text));
    witnesses.push_back(std::move(witness));
  }
  co_return co_await recovery.Run(std::move(request), std::move(witnesses), by);
}

HttpRoute Probe(const Result<void>& outcome) {
  return {0, [outcome](const std::string&, const Respond& respond) {
            respond(outcome ? Result<std::string>(R"({"ok":true})") : outcome.error());
          }};
}

}  // namespace

template <typename Request, typename Handler>
void Api::Add(Handler handler) {
  endpoints_[Request::kPath] = {Request::kRole, Request::kMaxBytes,
                                [handler](std::string body, std::string by) {
                                  return Serve<Request>(handler, std::move(body), std::move(by));
                                }};
}

Api::Api(Allocator& allocator) : allocator_(allocator) {
  Allocator* const a = &allocator;
  Add<Exchange>([a](auto request, auto&) { return a->Serve(std::move(request)); });
  Add<GetStatus>([a](auto, auto&) { return a->Assess(); });
  Add<ListAgents>([a](auto, auto&) { return a->Agents(); });
  Add<CreateSequence>([a](auto request, auto& by) { return a->Create(std::move(request), by); });
  Add<ChangeSequence>([a](auto request, auto& by) { return a->Change(std::move(request), by); });
  Add<ShowSequence>([a](auto request, auto&) { return a->sequences().Show(std::move(request)); });
  Add<ListSequences>([a](auto, auto&) { return a->sequences().List(); });
  Add<ListEvents>([a](auto request, auto&) { return a->sequences().Events(std::move(request)); });
  Add<ListLeases>([a](auto request, auto&) { return a->history().Leases(std::move(request)); });
  Add<ListWorkers>([a](auto request, auto&) { return a->history().Workers(std::move(request)); });
  Add<Whois>([a](auto request, auto&) { return a->history().Trace(std::move(request)); });
  Add<TakeBackup>([a](auto request, auto& by) { return Encode(a->backups().Take(request.final, by)); });
  Add<Restore>([a](auto request, auto& by) { return RestoreFrom(a->backups(), std::move(request), by); });
  Add<GetWitness>([a](auto, auto&) { return Encode(a->recovery().Testify()); });
  Add<Recover>([a](auto request, auto& by) { return RecoverWith(a->recovery(), std::move(request), by); });
}

Result<HttpRoute> Api::Route(const HttpHead& head) {
  const Target target = TRY(ParseTarget(head.target));
  if (target.path == "/healthz") return Probe({});
  if (target.path == "/readyz") return Probe(allocator_.Ready());

  if (head.bearer_token.empty())
    return Fail(Code::kUnauthorized, "send a token, as `Authorization: Bearer TOKEN`");
  const Token token = TRY(allocator_.Authenticate(head.bearer_token));
  const auto found = endpoints_.find(target.path);
  if (found == endpoints_.end()) return Fail(Code::kNotFound, "there is nothing at {}", Quote(target.path));
  const Endpoint& endpoint = found->second;
  if (token.role != Role::kAdmin && token.role != endpoint.role) {
    return Fail(Code::kForbidden, "{} needs the {} role, and this token has the {} role", target.path,
                NameOf(endpoint.role), NameOf(token.role));
  }
  if (head.method != "POST" && (head.method != "GET" || endpoint.role != Role::kViewer)) {
    return Fail(Code::kInvalid, "{} takes POST, not {}", target.path, Quote(head.method));
  }
  // A request without a body has its fields in the query.
  const SettingFlags fields(target.query.begin(), target.query.end());
  return HttpRoute{endpoint.max_body_bytes,
                   [this, &endpoint, fields, by = token.name](std::string body, Respond respond) {
                     allocator_.Start(endpoint.serve(body.empty() ? ToJson(fields) : std::move(body), by),
                                      std::move(respond));
                   }};
}

}  // namespace idlease
