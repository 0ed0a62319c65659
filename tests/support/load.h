#pragma once

#include <atomic>
#include <deque>
#include <thread>

#include "tests/support/deployment.h"
#include "tests/support/id_set.h"

namespace idlease::test {

struct Findings {
  std::int64_t issued = 0;
  std::int64_t codes = 0;  // Among those.
  std::int64_t duplicates = 0;
  std::int64_t out_of_order = 0;
  std::int64_t refusals = 0;
  std::int64_t disconnections = 0;
  Duration longest_stall{};
  std::string last_refusal;

  std::string Text() const;
};

// A connection to each agent for each sequence. They reconnect, and keep every ID.
class Load {
 public:
  // Each connection asks for `batch` IDs, at most once every `pace`. The sequences are "orders" and "events",
  // and with `codes` also "links", which must have the default length and is asked for that many at a time.
  Load(const Deployment& deployment, std::int64_t batch, Duration pace, std::int64_t codes = 0);

  // The smaller of the counts of "orders" and "events".
  std::int64_t LeastIssued() const;
  // Waits until every connection has had IDs since this call.
  bool AwaitProgress(Duration limit = 60s) const;
  Findings Finish();
  // After Finish: how many of an agent's leases of "orders" it passed over without serving any of their IDs.
  std::int64_t CountLostLeases(const Deployment& deployment, std::size_t agent) const;

 private:
  struct Caller {
    Path socket_dir;
    std::string sequence;
    std::int64_t batch = 0;
    IdSet ids;
    Findings findings;
    std::atomic<std::int64_t> issued = 0;
    std::jthread thread;
  };

  void Call(Caller& caller, const std::stop_token& stop) const;

  Duration pace_;
  std::deque<Caller> callers_;
};

}  // namespace idlease::test
