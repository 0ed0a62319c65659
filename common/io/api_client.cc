#include "common/io/api_client.h"

#include "common/io/files.h"

namespace idlease {

Result<std::string> ApiClient::BodyOf(Result<HttpResponse> result, const Address& server) {
  HttpResponse response = TRY(std::move(result));
  if (response.status == 200) return std::move(response.body);
  if (const auto reply = FromJson<ErrorReply>(response.body)) return reply->error;
  return Fail(ErrorCode::kUnreachable, "{} is not an idlease allocator: it answered with HTTP status {}",
              server.Text(), response.status);
}

Result<ApiAccess> ApiAccess::From(const Options& options) {
  std::vector<Url> allocators;
  TRY(options.Require("allocator"));
  for (const std::string& text : options.All("allocator")) {
    const Url& url = allocators.emplace_back(TRY(Within(options.Source("allocator"), ParseUrl(text))));
    if (url.secure || url.address.IsLoopback() || options.Has("behind-mesh")) continue;
    return Fail(ErrorCode::kInvalid,
                "{}: {} is not a loopback address, so the token would cross the network in the clear; use "
                "https://, or --behind-mesh if something else encrypts it",
                options.Source("allocator"), Quote(url.address.host));
  }
  const Path file = TRY(options.Require("token-file"));
  Reloading<std::string> token =
      TRY(Within(options.Source("token-file"),
                 Reloading<std::string>::From({file}, [file] { return ReadSecretFile(file); })));
  ApiAccess access{allocators, std::move(token)};
  if (std::ranges::any_of(allocators, &Url::secure))
    access.tls = std::make_shared<Tls>(TRY(ClientTls(options)));
  return access;
}

ApiClient::ApiClient(EventLoop& loop, ApiAccess access) : loop_(loop), access_(std::move(access)) {
  for (const Url& allocator : access_.allocators) clients_.emplace_back(loop, allocator, access_.tls);
}

void ApiClient::Post(std::size_t allocator, std::string_view path, std::string body, Duration timeout,
                     std::function<void(Result<std::string>)> done) {
  clients_.at(allocator).Post(path, access_.token.Get(), std::move(body), timeout,
                              [server = allocators()[allocator].address, done = std::move(done)](
                                  auto response) { done(BodyOf(std::move(response), server)); });
}

std::vector<Result<HttpResponse>> ApiClient::PostToAll(std::string_view path, const std::string& body,
                                                       Duration timeout, Duration straggler_wait) {
  // A straggler's answer may come after this has returned.
  const auto outcomes = std::make_shared<std::vector<std::optional<Result<HttpResponse>>>>(clients_.size());
  for (std::size_t i = 0; i < clients_.size(); ++i) {
    clients_[i].Post(path, access_.token.Get(), body, timeout,
                     [outcomes, i](Result<HttpResponse> response) { (*outcomes)[i] = std::move(response); });
  }
  const auto all_ended = [&] {
    return std::ranges::all_of(*outcomes, [](const auto& outcome) { return outcome.has_value(); });
  };
  loop_.RunUntil([&] {
    return all_ended() ||
           std::ranges::any_of(*outcomes, [](const auto& outcome) { return outcome && *outcome; });
  });
  loop_.RunUntil(all_ended, straggler_wait);

  std::vector<Result<HttpResponse>> responses;
  responses.reserve(clients_.size());
  for (std::size_t i = 0; i < clients_.size(); ++i) {
    if (!(*outcomes)[i]) clients_[i].Abandon();
    responses.push_back(
        std::move((*outcomes)[i])
            .value_or(Fail(ErrorCode::kUnreachable, "no answer from {} within {} of another allocator's",
                           allocators()[i].address.Text(), FormatDuration(straggler_wait))));
  }
  return responses;
}

std::vector<Result<void>> ApiClient::SoundOut(Duration timeout, Duration straggler_wait) {
  std::vector<Result<void>> answers;
  for (const Result<HttpResponse>& response : PostToAll("/healthz", "", timeout, straggler_wait))
    answers.push_back(response ? Result<void>() : response.error());
  return answers;
}

}  // namespace idlease
