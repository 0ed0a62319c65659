#include "agent/core/link/open_exchanges.h"

#include <algorithm>

namespace idlease {

bool OpenExchanges::HasOverdue() const {
  return std::ranges::any_of(links_, [](const Link& link) { return link.overdue.has_value(); });
}

std::size_t OpenExchanges::Open(SentExchange exchange) {
  CHECK(!current_);
  return links_[current_.emplace(std::move(exchange)).allocator].free_connection;
}

SentExchange OpenExchanges::MarkOverdue() {
  CHECK(current_);
  Link& link = links_[current_->allocator];
  if (!link.overdue) {
    link.overdue = current_;
    link.free_connection = (link.free_connection + 1) % kConnections;
  }
  return *std::exchange(current_, std::nullopt);
}

std::optional<SentExchange> OpenExchanges::Close(std::int64_t serial) {
  if (current_ && current_->serial == serial) return std::exchange(current_, std::nullopt);
  for (Link& link : links_) {
    if (link.overdue && link.overdue->serial == serial) return std::exchange(link.overdue, std::nullopt);
  }
  return std::nullopt;
}

void OpenExchanges::CloseAll() {
  current_.reset();
  for (Link& link : links_) link.overdue.reset();
}

}  // namespace idlease
