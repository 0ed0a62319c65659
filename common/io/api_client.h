#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/api/json.h"
#include "common/io/http_client.h"
#include "common/io/options.h"

namespace idlease {

// Where the allocators are, and the token to show them.
struct ApiAccess {
  std::vector<Url> allocators;
  Reloading<std::string> token;
  std::shared_ptr<Tls> tls;  // Null if no URL is secure.

  // From --allocator, --token-file and kClientTlsFlags.
  static Result<ApiAccess> From(const Options& options);
};

// Calls the allocators' API, with the requests of exchange.h and call.h. One call at a time to each.
class ApiClient {
 public:
  ApiClient(EventLoop& loop, ApiAccess access);

  const std::vector<Url>& allocators() const { return access_.allocators; }

  template <typename Request, typename Reply = typename Request::Reply>
  void Call(std::size_t allocator, const Request& request, Duration timeout,
            std::type_identity_t<std::function<void(Result<Reply>)>> done) {
    Post(allocator, Request::kPath, ToJson(request), timeout,
         [done = std::move(done)](Result<std::string> body) { done(Read<Reply>(body)); });
  }

  // Runs the loop until the reply comes.
  template <typename Request, typename Reply = typename Request::Reply>
  Result<Reply> Await(std::size_t allocator, const Request& request, Duration timeout) {
    std::optional<Result<Reply>> outcome;
    Call(allocator, request, timeout, [&](Result<Reply> reply) { outcome = std::move(reply); });
    loop_.RunUntil([&] { return outcome.has_value(); });
    return *std::move(outcome);
  }

  // Asks every allocator at once. Once one has answered, the others have `straggler_wait` to do so.
  template <typename Request, typename Reply = typename Request::Reply>
  std::vector<Result<Reply>> AwaitAll(const Request& request, Duration timeout, Duration straggler_wait) {
    std::vector<Result<Reply>> replies;
    std::vector<Result<HttpResponse>> responses =
        PostToAll(Request::kPath, ToJson(request), timeout, straggler_wait);
    replies.reserve(responses.size());
    for (std::size_t i = 0; i < responses.size(); ++i)
      replies.push_back(Read<Reply>(BodyOf(std::move(responses[i]), allocators()[i].address)));
    return replies;
  }
  // Likewise, but only finds out which of them answer at all.
  std::vector<Result<void>> SoundOut(Duration timeout, Duration straggler_wait);

 private:
  template <typename Reply>
  static Result<Reply> Read(const Result<std::string>& body) {
    if (!body) return body.error();
    Result<Reply> reply = FromJson<Reply>(*body);
    if (reply) return reply;
    return Fail(ErrorCode::kUnavailable, "cannot read the allocator's reply: {}", reply.error().message);
  }
  static Result<std::string> BodyOf(Result<HttpResponse> result, const Address& server);

  std::vector<Result<HttpResponse>> PostToAll(std::string_view path, const std::string& body,
                                              Duration timeout, Duration straggler_wait);
  void Post(std::size_t allocator, std::string_view path, std::string body, Duration timeout,
            std::function<void(Result<std::string>)> done);

  EventLoop& loop_;
  ApiAccess access_;
  std::vector<HttpClient> clients_;
};

}  // namespace idlease
