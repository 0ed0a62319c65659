#include "tests/simulation/waste_check.h"

namespace idlease::sim {

void WasteCheck::NoteWrite(const Key& key, const Record& before, const Record& after) {
  if (!IsKeyOf<Sequence>(key)) return;
  const CounterSettings* counter = after.As<Sequence>().terms.settings.counter();
  if (counter == nullptr || after.freeze) return;  // A restore writes old leases again, frozen.
  if (after.epoch != before.epoch) return ExcuseOneLeaseEach();
  for (const LedgerEntry& entry : after.ledger().recent) {
    if (entry.first <= before.As<Sequence>().leased_through) continue;
    Balance& balance = agents_[entry.instance].sequences[SequenceOf(key)];
    const std::int64_t ids = (entry.last - entry.first) / counter->step + 1;
    balance.leased += ids;
    balance.largest_lease = std::max(balance.largest_lease, ids);
  }
}

void WasteCheck::Check(const Exchange& exchange) {
  Books& books = agents_[exchange.agent.instance];
  for (const Ask& ask : exchange.asks) {
    if (!ask.ids) continue;
    // A stall lasts for as long as the agent asks and has no newer receipt to show.
    Balance& balance = books.sequences[ask.sequence];
    const std::string receipt = ask.receipt ? ask.receipt->signature : "";
    const bool stalled = std::exchange(balance.asked_after, receipt) == receipt;
    if (!std::exchange(balance.stalled, stalled) && stalled) ++balance.excused_leases;
  }
  if (!exchange.report || books.cloned) return;
  for (const Holding& holding : exchange.report->holdings) {
    Balance& balance = books.sequences[holding.sequence];
    const std::int64_t lost = balance.leased - holding.served - holding.held;
    // An agent drops its leases when it leaves, and when an operator tells it to.
    if (std::exchange(balance.version, holding.version) != holding.version || exchange.leaving)
      balance.excused_ids = std::max(balance.excused_ids, lost);
    const std::int64_t leases = balance.excused_leases + books.excused_leases;
    if (lost <= balance.excused_ids + leases * balance.largest_lease) continue;
    checker_.Report(fmt::format("P7: {} was leased {} IDs of {}, has served {} and holds {}",
                                exchange.agent.name, balance.leased, holding.sequence, holding.served,
                                holding.held));
  }
}

void WasteCheck::ExcuseIds(const std::string& instance, const std::string& sequence, std::int64_t ids) {
  agents_[instance].sequences[sequence].excused_ids += ids;
}

void WasteCheck::ExcuseOneLease(const std::string& instance) { ++agents_[instance].excused_leases; }

void WasteCheck::ExcuseOneLeaseEach() {
  for (auto& [instance, books] : agents_) ++books.excused_leases;
}

}  // namespace idlease::sim
