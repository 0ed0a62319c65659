#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/core/budget.h"
#include "common/base/time.h"

namespace idlease {

using UserId = std::uint32_t;
struct SupplyEntry;

// `count` IDs, from `first` up by `step`.
struct Run {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t step = 1;

  std::int64_t Last() const { return first + (count - 1) * step; }
};

enum class Form {
  kList,     // Exactly `count` IDs.
  kInteger,  // Exactly `count` consecutive numbers, which must be safe as integers in any client.
  kRange,    // From 1 to `count` consecutive numbers.
  kRun,      // From 1 to `count` numbers, evenly spaced.
  kSome,     // From 1 to `count` IDs.
  kSafeRun,  // A kRun, of numbers that must be safe as integers in any client.
};

// One caller's request for IDs. A connection reuses its order, so that serving allocates nothing.
struct Order {
  void Begin(std::string_view name, Form wanted_form, std::int64_t wanted, BootTime received) {
    if (sequence != name) {
      sequence = name;
      admitted = false;
      entry = nullptr;
    }
    form = wanted_form;
    count = wanted;
    received_at = received;
  }

  // Forgets the IDs, and is ready to ask for the same again.
  void Clear() {
    runs.clear();
    text.clear();
    if (!share.IsEmpty()) text.shrink_to_fit();
    share.Release();
    taken = 0;
    short_since = kNever;
    counted_in_round = 0;
  }

  bool IsExact() const { return form == Form::kList || form == Form::kInteger; }
  bool IsForLibrary() const { return form == Form::kRun || form == Form::kSafeRun || form == Form::kSome; }
  bool WantsNumbers() const { return form != Form::kList && form != Form::kSome; }

  void Add(const Run& run) {
    runs.push_back(run);
    taken += run.count;
  }

  // Makes sure of room for all the IDs as text, before any is taken.
  Result<void> ExpectText(std::size_t text_width, Budget& budget) {
    width = text_width;
    const std::size_t bytes = static_cast<std::size_t>(count) * width;
    TRY(share.Cover(budget, bytes));
    text.reserve(bytes);
    return {};
  }

  std::optional<UserId> user;  // Empty over TCP.
  std::string sequence;
  bool admitted = false;         // `user` may draw from `sequence`.
  SupplyEntry* entry = nullptr;  // Where the agent found `sequence`.
  Form form = Form::kList;
  std::int64_t count = 0;
  BootTime received_at;

  // The IDs are `text`, in pieces of `width`. If that is empty, they are `runs`, in rising order.
  std::vector<Run> runs;
  std::string text;
  std::size_t width = 0;
  Budget::Share share;
  std::int64_t taken = 0;
  bool timed = false;  // They carry the time, so they go stale.

  BootTime retry_at;              // While it waits: when to try again at the latest.
  BootTime short_since = kNever;  // When it began to wait for a lease.
  std::uint64_t counted_in_round = 0;
};

}  // namespace idlease
