#include "allocator/core/allocator.h"

#include <algorithm>

#include "allocator/core/admin/tokens.h"
#include "allocator/core/monitoring/health.h"
#include "allocator/core/rollback/receipts.h"
#include "common/base/crypto.h"

namespace idlease {

Allocator::Allocator(AllocatorConfig config, Store& store, WitnessDisk& disk, WitnessState saved,
                     Scheduler& scheduler, std::uint64_t seed)
    : context_{std::move(config), store, scheduler, Random(seed), Witness(disk, std::move(saved))} {
  store.OnConnectionChange([this] { Future<>(rest_).Set(); });
  tasks_.Start(Watch());
  tasks_.Start(KeepHistory());
}

Allocator::~Allocator() { context_.store.OnConnectionChange(nullptr); }

Result<Token> Allocator::Authenticate(std::string_view token) const {
  const RecordPtr cluster = context_.KnownCluster();
  if (!cluster) return context_.gate.Check().error();
  return FindToken(cluster->As<Cluster>(), token);
}

std::vector<Problem> Allocator::Problems() const { return OwnProblems(context_, fleet_, others_); }

Task<ExchangeReply> Allocator::Serve(Exchange exchange, TokenInfo token) {
  co_await CheckExchange(exchange);
  if (const Result<void> admitted = others_.CheckAgent(exchange, Identity(), token); !admitted)
    co_return ExchangeReply{
        .time = context_.Clocks().wall, .stopped = admitted.error(), .cluster = Identity()};
  const std::string& instance = exchange.agent.instance;
  const std::optional<MessageId> last_heard =
      exchange.id ? clones_.NoteMessage(instance, *exchange.id) : std::nullopt;
  audit_.Examine(exchange);
  if (!exchange.probe) fleet_.Hear(exchange, token);
  if (!exchange.probe) meter_.NoteReport(exchange, token);

  const Result<StoreConnection> connection = context_.store.CurrentConnection();
  ExchangeReply reply = co_await leasing_.Serve(exchange, token);
  audit_.NoteBlocks(reply, connection);
  meter_.NoteLeases(exchange, reply);
  if (exchange.clone && !reply.stopped) {
    const Result<void> noted = co_await Attempt(clones_.Note(*exchange.clone, token));
    reply.clone_noted = static_cast<bool>(noted);
  }
  const auto left = std::chrono::ceil<Duration>(context_.listening_until - context_.Clocks().boot);
  if (reply.stopped && context_.gate.state() == StoreState::kWaiting && left > 0ms) reply.opens_in = left;
  reply.cluster = Identity();
  reply.last_heard = last_heard;
  reply.cloned = clones_.IsCloned(instance);
  co_return reply;
}

// Signing it for each exchange would cost more than the rest of a report.
const ClusterIdentity& Allocator::Identity() {
  const RecordPtr cluster = context_.KnownCluster();
  const auto basis = [](const Record& record) {
    return std::tie(record.epoch, record.As<Cluster>().receipt_key, record.As<Cluster>().founded_at);
  };
  if (!identified_ || basis(*identified_) != basis(*cluster)) identity_ = Identify(*(identified_ = cluster));
  return identity_;
}

Task<SequenceInfo> Allocator::Create(CreateSequence request, std::string by) {
  co_await AwaitOpening();
  co_return co_await editor_.Create(request, by);
}

Task<SequenceChanged> Allocator::Change(ChangeSequence request, std::string by) {
  co_await AwaitOpening();
  co_return co_await editor_.Change(request, by);
}

Task<TokensChanged> Allocator::Create(CreateToken request, std::string by) {
  return EditTokens(
      [=, this](Cluster& cluster) { return AddToken(cluster, request.token, {by, context_.Clocks().wall}); });
}

Task<TokensChanged> Allocator::Revoke(RevokeToken request, std::string by) {
  return EditTokens([=, this](Cluster& cluster) {
    return RemoveToken(cluster, request.name, {by, context_.Clocks().wall});
  });
}

Task<AllocatorList> Allocator::Retire(RetireAllocator request, std::string by) {
  co_await AwaitOpening();
  co_return co_await members_.Retire(request.id, by);
}

Task<TokensChanged> Allocator::EditTokens(ChangeFeed::Edit edit) {
  co_await AwaitOpening();
  const std::int64_t change = co_await context_.change_feed.EditCluster(std::move(edit));
  co_return TokensChanged{change};
}

Task<TokenList> Allocator::Tokens() {
  const RecordPtr cluster = co_await context_.checked_store.Require(kClusterKey);
  const std::vector<Token>& tokens = cluster->As<Cluster>().tokens;
  co_return TokenList{{tokens.begin(), tokens.end()}};
}

Task<Status> Allocator::Assess() { return AssessCluster(context_, fleet_, capacity_, others_); }

Task<AgentList> Allocator::Agents() {
  Fleet::View view = co_await fleet_.ReadView();
  co_return std::move(view.list);
}

// Runs for the allocator's life. Whatever fails is tried again in the next round.
Task<> Allocator::Watch() {
  Gate& gate = context_.gate;
  for (;;) {
    const Result<StoreConnection> before = context_.store.CurrentConnection();
    if (gate.IsOpen()) {
      std::ignore = co_await Attempt(DoUpkeep());
    } else {
      const Result<void> admitted = co_await Attempt(admission_.Admit());
      if (!admitted && before && gate.IsOpening())
        gate.Close(StoreState::kChecking, admitted.error().message);
      if (admitted) std::ignore = co_await Attempt(fleet_.Publish(Problems()));
    }
    std::ignore = context_.witness.Sync();  // Evidence must outlast a restart, even while nothing is leased.
    const Result<StoreConnection> after = context_.store.CurrentConnection();
    if (after && (!before || *before != *after)) continue;
    rest_ = Timer(context_.scheduler, gate.IsOpen() ? kHeartbeatInterval : kRecheckInterval);
    co_await rest_.Wait();
  }
}

Task<> Allocator::DoUpkeep() {
  if (context_.config.shared_store) co_await admission_.WriteHeartbeat();
  co_await context_.change_feed.Refresh();
  const RecordMap swept = co_await context_.loader.Sweep();
  for (const auto& [key, record] : swept) pager_.Tidy(key);
  co_await audit_.CheckForLostRecords();
  std::ignore = co_await Attempt(others_.PauseNamesakes());
  clones_.ForgetSilent();

  co_await context_.gate.Check();
  co_await fleet_.Publish(Problems());
}

// Apart from Watch, since with many sequences it takes longer than a heartbeat may.
Task<> Allocator::KeepHistory() {
  BootTime open_since = kNever;
  for (;;) {
    co_await Timer(context_.scheduler, kHeartbeatInterval).Wait();
    const BootTime now = context_.Clocks().boot;
    open_since = context_.gate.IsOpen() ? std::min(open_since, now) : kNever;
    // Until its agents have reported, what they hold would pass for waste.
    if (open_since <= now - 2 * kReportInterval) std::ignore = co_await Attempt(sampler_.Sample());
  }
}

// An operator's command may follow the allocator's start at once. Agents are never kept waiting, since they
// can turn to another allocator.
Task<> Allocator::AwaitOpening() {
  const BootTime deadline = context_.Clocks().boot + kWitnessWait + kStoreTimeout;
  while (context_.gate.IsOpening() && context_.Clocks().boot < deadline)
    co_await Timer(context_.scheduler, kMinBackoff).Wait();
  co_await context_.gate.Check();
}

}  // namespace idlease
