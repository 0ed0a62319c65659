#pragma once

#include "common/io/api_client.h"
#include "tests/support/deployment.h"
#include "tests/support/must.h"

namespace idlease::test {

inline ApiAccess AccessTo(const Deployment& deployment, const std::string& token_file = "admin.token") {
  ApiAccess access{.token = Reloading(Must(ReadSecretFile(deployment.Secret(token_file))))};
  for (std::size_t i = 0; i < deployment.allocators.size(); ++i)
    access.allocators.push_back(Must(ParseUrl(deployment.Url(i))));
  return access;
}

// Calls the first allocator as its admin, without a process for each call.
class Admin {
 public:
  explicit Admin(const Deployment& deployment) : client_(loop_, AccessTo(deployment)) {}

  template <typename Request, typename Reply = typename Request::Reply>
  Result<Reply> Call(const Request& request) {
    return client_.Await(0, request, 60s);
  }

  // Reports as so many agents, named "agent0" and on.
  void Impersonate(int agents) {
    for (int i = 0; i < agents; ++i) {
      const std::string name = fmt::format("agent{}", i);
      Must(Call(
          Exchange{.agent = {name, name, name, "1"}, .time = loop_.ReadClocks().wall, .report = Report()}));
    }
  }

 private:
  EventLoop loop_;
  ApiClient client_;
};

}  // namespace idlease::test
