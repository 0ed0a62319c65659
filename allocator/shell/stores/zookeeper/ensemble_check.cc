#include "allocator/shell/stores/zookeeper/ensemble_check.h"

#include "allocator/shell/run_task.h"
#include "allocator/shell/stores/zookeeper/client.h"
#include "common/base/text.h"
#include "common/io/host.h"
#include "common/io/log.h"

namespace idlease {
namespace {

using Session = std::shared_ptr<ZooKeeperSession>;
using Reply = ZooKeeperSession::Reply;
using Verdict = ZooKeeperSession::Verdict;

// It goes in the root, or the nearest znode above that exists, where creating the cluster must be allowed
// too.
Task<std::string> PlaceMarker(ZooKeeperSession& session, std::string parent) {
  const std::string name = "/idlease-init-" + RandomSecret().substr(0, 16);
  for (;; parent.resize(parent.rfind('/'))) {
    const Reply reply = co_await session.Create(parent + name, "", ZooKeeperSession::Znode::kTemporary);
    if (reply.verdict != Verdict::kNoNode || parent.empty()) co_return parent + name;
  }
}

// Whether every address of the server that answers has the marker. No read here is stale: a session begins
// with a write, which the server has applied, and which came after the marker's.
Task<bool> HasMarker(ZooKeeperServer& server, std::string marker) {
  const std::vector<Route> routes = co_await server.Routes();
  std::optional<Failure> failure;
  bool answered = false;
  for (const Route& route : routes) {
    const Result<Session> session = co_await Attempt(server.Open(route));
    if (!session) {
      failure = session.error();
      continue;
    }
    const Reply reply = co_await (*session)->Get(marker);
    if (reply.verdict == Verdict::kNoNode) co_return false;
    answered = true;
  }
  if (!answered) co_return *failure;
  co_return true;
}

Task<> Compare(EventLoop& loop, const ZooKeeperAccess& access, Session writer) {
  const std::string marker = co_await PlaceMarker(*writer, access.ensemble.root);
  std::vector<std::string> strangers;
  const auto check = [&](const std::string& name) -> Task<> {
    ZooKeeperServer server(loop, access, name);
    const Result<bool> has = co_await Attempt(HasMarker(server, marker));
    if (!has) Log(fmt::format("cannot check that {} is of the same ensemble: {}", name, has.error().message));
    if (has && !*has) strangers.push_back(name);
  };
  co_await ForEach(access.ensemble.servers, check);
  // This fails if the writer's session has ended, and so may have taken the marker with it.
  co_await writer->Delete(marker);
  if (strangers.empty()) co_return;
  std::ranges::sort(strangers);
  co_yield Fail(ErrorCode::kRefused,
                "the servers of --zookeeper are not one ensemble: what was written to one is missing at {}. "
                "Give each the same server.N lines in zoo.cfg, restart it, and run `init` again",
                Join(strangers, ","));
}

}  // namespace

Result<void> CheckOneEnsemble(EventLoop& loop, const ZooKeeperAccess& access, Duration patience) {
  const ZooKeeperClient client(loop, access, {});
  loop.RunUntil([&] { return static_cast<bool>(client.CurrentSession()); }, patience);
  return RunTask(loop, Compare(loop, access, TRY(client.CurrentSession())));
}

}  // namespace idlease
