#include "allocator/core/monitoring/usage_meter.h"

#include <algorithm>

#include "common/base/text.h"

namespace idlease {
namespace {

// What any other agent holds counts as lost, until it reports again.
bool IsLive(const Account& account, WallTime time) {
  return account.at > time - kStaleAfter && account.at < time + kLongestSamplePeriod;
}

void MakeRoom(Accounts& stored, const Usage& usage) {
  // By the sample before last, so that one wrong clock cannot age them all.
  const WallTime before = usage.samples.end()[-std::min<std::ptrdiff_t>(std::ssize(usage.samples), 2)].at;
  const bool is_full = stored.size() >= kMaxAccounts;
  std::erase_if(stored, [&](const auto& entry) {
    return entry.second.at < before - (is_full ? kStaleAfter : kForgetAfter);
  });
}

}  // namespace

bool HasCounter(const Sequence& sequence) {
  return sequence.terms.settings.counter() != nullptr && sequence.terms.state != SequenceState::kRetired;
}

void UsageMeter::NoteReport(const Exchange& exchange, const TokenInfo& token) {
  if (!exchange.report) return;
  for (const Holding& holding : exchange.report->holdings) {
    const RecordPtr copy = context_.cache.Find(KeyOf<Sequence>(holding.sequence));
    if (!copy || !HasCounter(copy->As<Sequence>()) || !token.Covers(holding.sequence)) continue;
    Account* const account = Open(holding.sequence, exchange.agent.instance);
    if (account == nullptr || holding.served < account->served) continue;  // A later report has overtaken it.
    *account = {context_.Clocks().wall, std::max<std::int64_t>(holding.held, 0), holding.served};
  }
}

void UsageMeter::NoteLeases(const Exchange& exchange, const ExchangeReply& reply) {
  for (const Answer& answer : reply.answers) {
    Account* const account = answer.block ? Open(answer.sequence, exchange.agent.instance) : nullptr;
    if (account == nullptr) continue;
    const std::int64_t step = answer.terms->settings.counter()->step;
    account->at = context_.Clocks().wall;
    account->held = SaturatingSum(account->held, (answer.block->last - answer.block->first) / step + 1);
  }
}

Account* UsageMeter::Open(const std::string& sequence, const std::string& instance) {
  Accounts& accounts = accounts_[sequence];
  if (const auto found = accounts.find(instance); found != accounts.end()) return &found->second;
  if (accounts.size() >= kMaxAccounts || count_ >= kMaxAccountsInMemory) return nullptr;
  ++count_;
  return &accounts[instance];
}

void UsageMeter::AddTo(Usage& usage, const std::string& sequence) {
  // A history of 0.1.0 has counted what the running agents have served, though it has no accounts.
  const bool is_counted = !usage.accounts;
  Accounts& stored = usage.accounts ? *usage.accounts : usage.accounts.emplace();
  MakeRoom(stored, usage);
  UsageSample& sample = usage.samples.back();
  for (const auto& [instance, account] : accounts_[sequence]) {
    if (stored.size() >= kMaxAccounts && !stored.contains(instance)) continue;
    Account& known = stored[instance];
    const bool is_ahead = known.at > context_.Clocks().wall + kClockTolerance;
    if (account.served < known.served ||
        (account.served == known.served && account.at < known.at && !is_ahead))
      continue;
    if (!is_counted) sample.served = SaturatingSum(sample.served, account.served - known.served);
    known = account;
  }
  sample.held = 0;
  for (const auto& [instance, account] : stored) {
    if (IsLive(account, sample.at)) sample.held = SaturatingSum(sample.held, account.held);
  }
}

void UsageMeter::ForgetSilent(const std::string& sequence) {
  const WallTime now = context_.Clocks().wall;
  count_ -= std::erase_if(accounts_[sequence], [&](const auto& entry) { return !IsLive(entry.second, now); });
}

}  // namespace idlease
