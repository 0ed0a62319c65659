#pragma once

#include <map>
#include <string>

#include "allocator/core/context.h"

namespace idlease {

// What this allocator's agents hold and have served of each counter. Agents report totals, so a report that
// is lost, repeated or sent to two allocators is still counted once.
class UsageMeter {
 public:
  explicit UsageMeter(const Context& context) : context_(context) {}

  void NoteReport(const Exchange& exchange, const TokenInfo& token);
  // A lease is in its agent's hands before the next report says so.
  void NoteLeases(const Exchange& exchange, const ExchangeReply& reply);

  // Brings the history's accounts and its last sample up to date.
  void AddTo(Usage& usage, const std::string& sequence);
  // Call this once the accounts are stored, or are of no more use.
  void ForgetSilent(const std::string& sequence);

 private:
  // Null if there is no room for it.
  Account* Open(const std::string& sequence, const std::string& instance);

  const Context& context_;
  std::map<std::string, Accounts> accounts_;  // By sequence.
  std::size_t count_ = 0;                     // Of them all.
};

// Whether a sequence is one whose use is sampled.
bool HasCounter(const Sequence& sequence);

}  // namespace idlease
