#include "allocator/core/leasing/leasing.h"

#include <algorithm>

#include "allocator/core/admin/tokens.h"
#include "allocator/core/rollback/receipts.h"
#include "common/base/names.h"
#include "common/base/text.h"

namespace idlease {
namespace {

bool CanRead(const Exchange& exchange, const Terms& terms) {
  return terms.format.value_or(kFirstFormat) <= exchange.format.value_or(kFirstFormat);
}

// Whether the receipt is for a worker ID that a store which went back has leased to another agent too.
bool IsRecalled(const Sequence& sequence, const Receipt& receipt) {
  return std::ranges::any_of(sequence.suspects, [&](const Suspect& suspect) {
    return suspect.cause == SuspectCause::kRollback && suspect.slot == SlotOf(receipt.record) &&
           suspect.epoch >= receipt.progress.epoch;
  });
}

SignedLease Extent(const BlockLease& lease) { return {.first = lease.first, .last = lease.last}; }
SignedLease Extent(const WorkerLease& lease) {
  return {.first = UnixMillis(lease.from), .last = UnixMillis(lease.until) - 1};
}

Result<void> CheckCloneReport(const CloneReport& report) {
  TRY(Within("clone", CheckLabel(report.instance)));
  for (const Exposure& exposure : report.exposures) {
    const std::int64_t most = exposure.slot ? UnixMillis(kEndOfTime) : kInt64Max;
    if (exposure.slot.value_or(0) < 0 || exposure.first < 0 || exposure.last < exposure.first ||
        exposure.last > most)
      return Fail(ErrorCode::kInvalid, "the exposure of {} makes no sense", Quote(exposure.sequence));
  }
  return {};
}

}  // namespace

Result<void> CheckExchange(const Exchange& exchange) {
  const AgentIdentity& agent = exchange.agent;
  for (const std::string* label : {&agent.name, &agent.host, &agent.instance, &agent.version}) {
    TRY(Within("agent", CheckLabel(*label)));
  }
  if (agent.replaces) TRY(Within("agent", CheckLabel(*agent.replaces)));
  if (exchange.clone) TRY(CheckCloneReport(*exchange.clone));
  if (exchange.asks.size() > kMaxAsks)
    return Fail(ErrorCode::kTooLarge, "an exchange has at most {} asks", kMaxAsks);
  for (const Ask& ask : exchange.asks) {
    TRY(CheckSequenceName(ask.sequence));
    if ((ask.release_at && !ask.held) || ask.duration == 0ms) {
      return Fail(ErrorCode::kInvalid, "the ask for {} releases nothing, or has a term of 0s", ask.sequence);
    }
  }
  return {};
}

Task<ExchangeReply> Leasing::Serve(const Exchange& exchange, const TokenInfo& token) {
  const auto is_unknown = [&](const Ask& ask) {
    return token.Covers(ask.sequence) && FindSequence(ask.sequence, token) == nullptr;
  };
  Result<void> ready = context_.gate.Check();
  if (ready && exchange.cluster && exchange.cluster->epoch() > context_.KnownCluster()->epoch)
    ready = Fail(ErrorCode::kUnavailable, "the agent has seen a later recovery than the allocator {} has",
                 context_.config.address);
  if (ready && !exchange.probe &&
      (exchange.changes > context_.change_feed.changes() || std::ranges::any_of(exchange.asks, is_unknown))) {
    ready = co_await Attempt(context_.change_feed.Refresh());
  }
  ExchangeReply reply{.scope = token.sequences};
  if (!ready || exchange.probe) {
    if (!ready) reply.stopped = ready.error();
    // A recovery may be followed at once by another freeze. Agents must still drop what it found suspect.
    if (!exchange.probe) NoteNewTerms(exchange, token, Which::kWithSuspects, reply);
    AttachTerms(exchange, token, reply);
    reply.time = context_.Clocks().wall;
    co_return reply;
  }

  const BootTime began = context_.Clocks().boot;
  reply.answers.resize(exchange.asks.size());
  if (std::ranges::any_of(exchange.asks, is_unknown)) {
    reply.names = context_.cache.SequenceNames();
    std::erase_if(*reply.names, [&](const std::string& name) { return !token.Covers(name); });
  }
  co_await ForEach(exchange.asks, [&](const Ask& ask) -> Task<> {
    Answer& answer = reply.answers[static_cast<std::size_t>(&ask - exchange.asks.data())];
    answer.sequence = ask.sequence;
    Result<void> granted = CheckCovers(token, ask.sequence);
    if (granted) granted = co_await Attempt(Grant(exchange, ask, answer));
    if (!granted) answer.error = granted.error();
    Count(answer, began);
  });

  // The terms are taken last, so that they are at least as new as `changes` says.
  if (exchange.report) reply.changes = context_.change_feed.changes();
  NoteNewTerms(exchange, token, Which::kAll, reply);
  AttachTerms(exchange, token, reply);
  reply.time = context_.Clocks().wall;
  co_return reply;
}

void Leasing::NoteNewTerms(const Exchange& exchange, const TokenInfo& token, Which which,
                           ExchangeReply& reply) const {
  if (!exchange.report) return;
  for (const Holding& holding : exchange.report->holdings) {
    const Sequence* sequence = FindSequence(holding.sequence, token);
    if (sequence != nullptr && sequence->terms.version > holding.version &&
        (which == Which::kAll || !sequence->suspects.empty()))
      reply.answers.push_back({holding.sequence});
  }
}

void Leasing::AttachTerms(const Exchange& exchange, const TokenInfo& token, ExchangeReply& reply) const {
  for (Answer& answer : reply.answers) {
    const Sequence* sequence = FindSequence(answer.sequence, token);
    if (sequence == nullptr) continue;
    if (CanRead(exchange, sequence->terms)) {
      answer.terms = sequence->terms;
      answer.leased_through = sequence->leased_through;
    } else {
      answer = {.sequence = answer.sequence, .error = AgentTooOld(answer.sequence)};
    }
  }
}

void Leasing::Count(const Answer& answer, BootTime began) {
  if (answer.error) ++figures_.refusals[answer.error->code];
  if (!answer.block && !answer.worker) return;
  ++(answer.block ? figures_.blocks : figures_.workers);
  figures_.durations.Observe(context_.Clocks().boot - began);
}

Task<> Leasing::Grant(const Exchange& exchange, const Ask& ask, Answer& answer) {
  const Key key = KeyOf<Sequence>(ask.sequence);
  const RecordPtr copy = context_.cache.Find(key);
  if (!copy) co_yield NoSuchSequence(ask.sequence);
  if (!CanRead(exchange, copy->As<Sequence>().terms)) co_yield AgentTooOld(ask.sequence);
  if (ask.ids || ask.duration) co_await others_.Check(ask.sequence, copy->As<Sequence>());
  if (ask.duration || ask.held) co_await GrantWorker(exchange, ask, copy->As<Sequence>(), answer);
  if (!ask.ids) co_return;

  const auto take = [&](Sequence& sequence) {
    return LeaseBlocks(ask.sequence, sequence, *ask.ids,
                       RequesterOf(exchange.agent, ask, sequence, context_.Clocks().wall));
  };
  const Result<Confirmed<BlockLease>> lease =
      co_await Attempt(context_.checked_store.Commit<BlockLease, Sequence>(key, take));
  pager_.Tidy(key);  // Also after a refusal, which may be for want of room in the ledger.
  Deliver(exchange, key, co_await lease, answer.block, answer);
}

Task<> Leasing::GrantWorker(const Exchange& exchange, const Ask& ask, const Sequence& sequence,
                            Answer& answer) {
  const Terms& terms = sequence.terms;
  if (terms.settings.snowflake() == nullptr)
    co_yield Fail(ErrorCode::kInvalid, "{} has no worker IDs", ask.sequence);
  answer.recall = ask.receipt && IsRecalled(sequence, *ask.receipt);
  const Layout& layout = terms.settings.snowflake()->layout;
  co_await CheckDatacenter(ask.sequence, layout, exchange.agent.datacenter);
  const auto key_of = [&](int worker) {
    return WorkerKey(ask.sequence, layout.Slot(exchange.agent.datacenter, worker));
  };
  if (ask.held) {
    const int worker = ask.held->worker;
    if (worker < 0 || worker >= layout.Workers()) co_yield LeaseLost(worker);
    if (!context_.cache.Find(key_of(worker))) {
      const RecordPtr record = co_await context_.checked_store.Read(key_of(worker));
      if (!record) co_yield LeaseLost(worker);
    }
  }
  if (ask.release_at) {
    const auto release = [&](Record& record) {
      return ReleaseWorker(record.As<Worker>(), *ask.held, *ask.release_at);
    };
    co_await context_.checked_store.Update(key_of(ask.held->worker), release);
    co_return;
  }

  co_await CheckActive(ask.sequence, terms);
  if (exchange.time >= layout.End()) co_yield Exhausted(ask.sequence, terms.settings);
  const Duration duration =
      std::min({ask.duration.value_or(0ms), kReservesPerLongestLease * terms.settings.reserve,
                kEndOfTime - exchange.time});
  const WallTime now = context_.Clocks().wall;
  if (ask.held) {
    if (exchange.time - now > kMaxRenewalLead) co_yield ClockSkew(exchange.time, now);
    const Duration fair_duration = co_await pool_.FairDuration(ask.sequence, duration);
    const auto renew = [&](Worker& worker) {
      return RenewWorker(worker, *ask.held, exchange.time + fair_duration);
    };
    const auto renewed =
        co_await context_.checked_store.Commit<WorkerLease, Worker>(key_of(ask.held->worker), renew);
    Deliver(exchange, key_of(ask.held->worker), renewed, answer.worker, answer);
    co_return;
  }

  // A time that looks behind may only have been slow to arrive. The agent judges that from the reply.
  if (exchange.time - now > kClockTolerance ||
      now - exchange.time > (ask.request ? kClockUncertainty : kClockTolerance))
    co_yield ClockSkew(exchange.time, now);
  const Requester requester = RequesterOf(exchange.agent, ask, sequence, now);
  if (ask.extra) co_await pool_.CheckPlenty(ask.sequence);
  const Confirmed<WorkerLease> leased =
      co_await pool_.Lease(ask.sequence, exchange.time, duration, requester);
  pager_.Tidy(key_of(leased.value.worker));
  Deliver(exchange, key_of(leased.value.worker), leased, answer.worker, answer);
}

template <typename T>
void Leasing::Deliver(const Exchange& exchange, const Key& key, const Confirmed<T>& lease,
                      std::optional<T>& to, Answer& answer) {
  to = lease.value;
  const Cluster& cluster = context_.KnownCluster()->As<Cluster>();
  SignedLease extent = Extent(lease.value);
  extent.instance = exchange.agent.instance;
  extent.granted_at = context_.Clocks().wall;
  answer.receipt = SignReceipt(cluster, key, lease.record->progress());
  answer.receipt->lease = SignLease(cluster, key, std::move(extent));
}

const Sequence* Leasing::FindSequence(std::string_view name, const TokenInfo& token) const {
  const RecordPtr copy = context_.cache.Find(KeyOf<Sequence>(name));
  return copy && token.Covers(name) ? &copy->As<Sequence>() : nullptr;
}

}  // namespace idlease
