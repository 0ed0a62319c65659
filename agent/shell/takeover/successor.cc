#include "agent/shell/takeover/successor.h"

#include <algorithm>

#include "common/io/unix_socket.h"

namespace idlease {
namespace {

// The pods that were replaced lately, a line each.
constexpr std::string_view kReplacedFile = "agent.replaced";
constexpr std::size_t kRememberedPods = 8;

std::vector<std::string> ReadReplaced(const Path& socket_dir) {
  const Result<std::string> text = ReadTextFile(socket_dir / kReplacedFile);
  if (!text) return {};
  const std::vector<std::string_view> pods = Split(*text, '\n');
  return {pods.begin(), pods.end()};
}

}  // namespace

Result<Successor> Successor::Approach(const Path& socket_dir) {
  Result<Descriptor> socket = ConnectUnix(socket_dir / kTakeoverSocket, kHandOverStep);
  if (!socket)
    return Within("only the same user may take over, from an agent that is serving", socket.error());
  Channel channel = TRY(Channel::Over(*std::move(socket)));
  TakeoverOffer offer = TRY(channel.Receive<TakeoverOffer>()).message;
  if (offer.version != kHandOverVersion) {
    return Fail(ErrorCode::kWrongVersion,
                "the running agent hands over by version {}, and this one by version {}; restart it instead",
                offer.version, kHandOverVersion);
  }
  if (offer.busy) return Fail(ErrorCode::kUnreachable, "another agent is taking over already");
  return Successor(socket_dir, std::move(channel), std::move(offer));
}

bool Successor::WasReplaced(const Path& socket_dir, std::string_view pod) {
  return std::ranges::contains(ReadReplaced(socket_dir), pod);
}

Result<Successor::Inheritance> Successor::AskForListeners(std::string_view pod) {
  // Written first, so that the old agent cannot exit and be restarted before it is.
  if (offer_.pod != pod) {
    std::vector<std::string> pods = ReadReplaced(socket_dir_);
    pods.insert(pods.begin(), offer_.pod);
    pods.resize(std::min(pods.size(), kRememberedPods));
    TRY(TRY(PrivateFile::Prepare(socket_dir_ / kReplacedFile)).Commit(Join(pods, "\n")));
  }
  TRY(channel_.Send(Proceed()));
  auto [listeners, descriptors] = TRY(channel_.Receive<PassedListeners>());
  if (descriptors.size() != listeners.names.size() + 1)
    return Fail(ErrorCode::kUnavailable, "the listeners did not arrive; raise the limit on open files");
  Inheritance inheritance{std::move(descriptors[0])};
  for (std::size_t i = 0; i < listeners.names.size(); ++i)
    inheritance.listeners[listeners.names[i]] = std::move(descriptors[i + 1]);
  return inheritance;
}

Result<void> Successor::TakeConnections(EventLoop& loop, Server& server) {
  for (Result<void> going = channel_.Send(Proceed()); going;) {
    bool readable = false;
    const ReadWatch watch(loop, channel_.number(), [&] { readable = true; });
    loop.RunUntil([&] { return readable; });
    auto delivery = channel_.Receive<PassedConnection>();
    if (!delivery) going = delivery.error();
    if (delivery && delivery->descriptors.size() == 1)
      server.Adopt(delivery->message, std::move(delivery->descriptors[0]));
  }
  if (channel_.HasHungUp()) return {};
  return Fail(ErrorCode::kRefused, "the running agent gave up on the takeover, and serves on");
}

}  // namespace idlease
