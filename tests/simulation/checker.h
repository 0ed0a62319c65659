#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "agent/core/order.h"
#include "common/ids/settings.h"
#include "tests/simulation/timeline.h"

namespace idlease::sim {

// Sees every ID that is issued, and keeps the first broken promise.
class Checker {
 public:
  struct Issue {
    const std::string& sequence;
    std::uint64_t issuer;  // One life of one agent.
    Run run;
    std::int64_t above;                      // The highest that the caller can have had before.
    std::int64_t changes;                    // How many of the cluster's changes the agent has confirmed.
    std::chrono::sys_time<Micros> earliest;  // By the agent's host's clock.
    std::chrono::sys_time<Micros> latest;
  };

  explicit Checker(const Timeline& timeline) : timeline_(timeline) {}

  // Call it before asking for a higher maximum too.
  void Expect(const std::string& sequence, Settings settings) {
    sequences_[sequence].settings = std::move(settings);
  }
  void ExpectFloor(const std::string& sequence, std::int64_t floor, std::int64_t change);

  // After a rollback that may have lost them.
  void ForgetFloors();

  // For where no design could prevent a duplicate. Those of these sequences are then noted, and not reported.
  void Excuse(std::set<std::string> sequences) { excused_ = std::move(sequences); }
  // For when every clock is wrong together, which P3 does not cover.
  void ExcuseTimes() { times_excused_ = true; }
  // The lowest and the highest of each sequence, as text.
  std::vector<std::pair<std::string, std::string>> Duplicates() const;

  void Check(const Issue& issue);
  void CheckCount(const Order& order);
  void CheckCodes(const Order& order);
  void Report(std::string violation);

  const std::optional<std::string>& violation() const { return violation_; }
  std::int64_t issued() const { return issued_; }

 private:
  struct Issued {
    Settings settings;
    std::map<std::int64_t, std::int64_t> runs;       // From first to last.
    std::map<std::int64_t, std::int64_t> floors;     // By the change that set each.
    std::map<std::int64_t, std::uint64_t> stampers;  // Of each tick of each worker ID.
    std::set<std::string> codes;
    std::set<std::int64_t> duplicates;
    std::set<std::string> duplicate_codes;
  };

  void CheckBounds(Issued& issued, const Issue& issue);

  const Timeline& timeline_;
  std::map<std::string, Issued> sequences_;
  std::set<std::string> excused_;
  bool times_excused_ = false;
  std::optional<std::string> violation_;
  std::int64_t issued_ = 0;
};

}  // namespace idlease::sim
