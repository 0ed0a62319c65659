#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/exchange.h"

namespace idlease {

struct SentExchange {
  std::int64_t serial = 0;
  std::size_t allocator = 0;
  std::vector<Ask> asks;
  BootTime sent_at;
  bool reports = false;
  bool leaving = false;
  std::string instance;
  bool has_clone_report = false;
};

// The exchanges whose replies an agent would still take: the current one, and for each allocator one that is
// overdue. The agent tries again after kExchangeTimeout, so a dead allocator holds it up for no longer. But
// a slow one is still heard, since whichever reply comes first is taken, and ends all the others.
class OpenExchanges {
 public:
  // An overdue exchange keeps its connection, so each allocator needs this many.
  static constexpr std::size_t kConnections = 2;

  explicit OpenExchanges(std::size_t allocators) : links_(allocators) {}

  const std::optional<SentExchange>& current() const { return current_; }
  bool HasOverdue() const;

  // There must be no current one. Returns the connection to send it on.
  std::size_t Open(SentExchange exchange);
  // Ends the current one, but still takes its reply, unless its allocator owes an earlier one.
  SentExchange MarkOverdue();
  // Empty if that exchange has ended.
  std::optional<SentExchange> Close(std::int64_t serial);
  void CloseAll();

 private:
  struct Link {
    std::optional<SentExchange> overdue;
    std::size_t free_connection = 0;
  };

  std::optional<SentExchange> current_;
  std::vector<Link> links_;  // By allocator.
};

}  // namespace idlease
