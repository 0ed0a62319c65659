#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/core/time.h"

namespace idlease {

// `count` IDs, from `first` up by `step`.
struct Run {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t step = 1;

  std::int64_t Last() const { return first + (count - 1) * step; }
};

enum class Form {
  kList,     // Exactly `count` IDs.
  kInteger,  // Exactly `count` consecutive IDs, which must be safe as integers in any client.
  kRun,      // From 1 to `count` consecutive IDs.
};

// One caller's request for IDs. A connection reuses its order, so that serving allocates nothing.
struct Order {
  void Begin(std::string_view name, Form wanted_form, std::int64_t wanted, BootTime received) {
    if (sequence != name) sequence = name;
    form = wanted_form;
    count = wanted;
    received_at = received;
    Reset();
  }

  // Asks for the same again.
  void Reset() {
    runs.clear();
    taken = 0;
    short_since = kNever;
    counted_in_round = 0;
  }

  void Add(const Run& run) {
    runs.push_back(run);
    taken += run.count;
  }

  std::string sequence;
  Form form = Form::kList;
  std::int64_t count = 0;
  BootTime received_at;

  std::vector<Run> runs;  // In rising order.
  std::int64_t taken = 0;

  BootTime retry_at;              // While it waits: when to try again at the latest.
  BootTime short_since = kNever;  // When it began to wait for a lease.
  std::uint64_t counted_in_round = 0;
};

}  // namespace idlease
