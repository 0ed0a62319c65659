#include "agent/shell/takeover/predecessor.h"

#include "common/io/host.h"
#include "common/io/listener.h"
#include "common/io/service_manager.h"

namespace idlease {
namespace {

constexpr Duration kEmptyCheck = 1ms;

}  // namespace

Predecessor::Predecessor(EventLoop& loop, const Agent& agent, Server& server, SocketDirectory& directory,
                         RecallFile& recall_file, std::string pod)
    : loop_(loop),
      agent_(agent),
      server_(server),
      directory_(directory),
      recall_file_(recall_file),
      pod_(std::move(pod)),
      listener_(std::make_unique<Listener>(loop)) {}

Predecessor::~Predecessor() = default;

Result<void> Predecessor::Listen() {
  const auto greet = [this](Socket socket, const Listener::Seat&) {
    if (const Result<void> greeted = Greet(Descriptor(socket.release())); !greeted)
      Log("no takeover: " + greeted.error().message);
  };
  return directory_.BindPrivately(kTakeoverSocket, [&](const Path& path) -> Result<void> {
    TRY(listener_->Listen(path, {greet, &Failure::message}));
    return {};
  });
}

void Predecessor::Stop() {
  ++attempts_;
  listener_->Close();
  server_.HandOver(nullptr);
  watch_.reset();
  channel_.reset();
  abandoned_.clear();
}

Result<void> Predecessor::Greet(Descriptor socket) {
  Channel channel = TRY(Channel::Over(std::move(socket)));
  if (stage_ != Stage::kAlone) return channel.Send(TakeoverOffer{.busy = true});
  TRY(channel.Send(TakeoverOffer{.pod = pod_, .demands = agent_.Demands(ReadBootClock())}));
  channel_ = std::move(channel);
  stage_ = Stage::kOffered;
  AwaitSuccessor();
  loop_.After(kTakeoverTimeout + kHandOverStep, [this, attempt = ++attempts_] {
    if (attempt == attempts_ && (stage_ == Stage::kOffered || stage_ == Stage::kListenersSent))
      Abandon(Fail(ErrorCode::kUnavailable, "the successor was not ready in time"));
  });
  return {};
}

void Predecessor::AwaitSuccessor() {
  watch_.emplace(loop_, channel_->number(), [this] {
    const Result<void> advanced = Advance();
    if (!advanced) Abandon(advanced.error());
  });
}

Result<void> Predecessor::Advance() {
  TRY(channel_->Receive<Proceed>());
  if (stage_ == Stage::kOffered) {
    PassedListeners listeners;
    std::vector<int> descriptors{directory_.lock().number()};
    for (const auto& [name, descriptor] : server_.Listeners()) {
      listeners.names.push_back(name);
      descriptors.push_back(descriptor);
    }
    stage_ = Stage::kListenersSent;
    TRY(channel_->Send(listeners, descriptors));
  } else if (stage_ == Stage::kListenersSent) {
    Log("handing over to a successor");
    stage_ = Stage::kPassingConnections;
    server_.HandOver([this](const PassedConnection& passed, int descriptor) {
      const Result<void> sent = channel_->Send(passed, {descriptor});
      if (!sent) Abandon(sent.error());
      return static_cast<bool>(sent);
    });
    FinishIfEmpty(ReadBootClock() + 2 * kMaxStall);
  }
  if (channel_) AwaitSuccessor();
  return {};
}

// A caller may be accepted just as the listeners close, so the server must be found empty once more after
// that.
void Predecessor::FinishIfEmpty(BootTime deadline) {
  loop_.After(kEmptyCheck, [this, deadline, attempt = attempts_] {
    if (attempt != attempts_) return;
    // Only a caller that has quit, and never reads its last replies, can stay until the deadline.
    const bool empty = server_.IsEmpty() || ReadBootClock() >= deadline;
    if (empty && stage_ == Stage::kClosingListeners) {
      stage_ = Stage::kReplaced;
      return;
    }
    if (empty) {
      server_.StopListening();
      listener_->Close();
      stage_ = Stage::kClosingListeners;
    }
    FinishIfEmpty(deadline);
  });
}

void Predecessor::Abandon(const Failure& cause) {
  Log("the takeover failed: " + cause.message);
  ++attempts_;
  server_.HandOver(nullptr);
  watch_.reset();
  channel_->StopSending();
  std::erase_if(abandoned_, [](const Channel& channel) { return channel.HasHungUp(); });
  if (stage_ == Stage::kClosingListeners) {
    stage_ = Stage::kReplaced;  // It has no listeners left to serve on with.
  } else {
    abandoned_.push_back(*std::move(channel_));
    if (stage_ != Stage::kOffered) {  // The successor may have claimed the service, and served cursors.
      NotifyReady();
      recall_file_.Recall();
    }
    stage_ = Stage::kAlone;
  }
  channel_.reset();
}

}  // namespace idlease
