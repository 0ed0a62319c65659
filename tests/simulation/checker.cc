#include "tests/simulation/checker.h"

namespace idlease::sim {

void Checker::ExpectFloor(const std::string& sequence, std::int64_t floor, std::int64_t change) {
  sequences_[sequence].floors[change] = floor;
}

void Checker::ForgetFloors() {
  for (auto& [name, issued] : sequences_) issued.floors.clear();
}

std::vector<std::pair<std::string, std::string>> Checker::Duplicates() const {
  std::vector<std::pair<std::string, std::string>> found;
  for (const auto& [name, issued] : sequences_) {
    const auto add_ends = [&, &sequence = name](const auto& ids) {
      if (ids.empty()) return;
      found.emplace_back(sequence, fmt::format("{}", *ids.begin()));
      found.emplace_back(sequence, fmt::format("{}", *ids.rbegin()));
    };
    add_ends(issued.duplicates);
    add_ends(issued.duplicate_codes);
  }
  return found;
}

void Checker::Check(const Issue& issue) {
  Issued& issued = sequences_.at(issue.sequence);
  const Run& run = issue.run;
  const auto later = issued.runs.upper_bound(run.Last());
  if (later != issued.runs.begin() && std::prev(later)->second >= run.first) {
    const std::int64_t duplicate = std::max(run.first, std::prev(later)->first);
    if (!excused_.contains(issue.sequence))
      Report(fmt::format("P1: {} issued {} twice", issue.sequence, duplicate));
    issued.duplicates.insert(duplicate);
    std::pair merged(run.first, run.Last());
    while (later != issued.runs.begin() && std::prev(later)->second >= run.first) {
      merged = {std::min(merged.first, std::prev(later)->first),
                std::max(merged.second, std::prev(later)->second)};
      issued.runs.erase(std::prev(later));
    }
    issued.runs.insert(merged);
  } else if (later != issued.runs.begin() && std::prev(later)->second == run.first - run.step) {
    std::prev(later)->second = run.Last();
  } else {
    issued.runs.emplace_hint(later, run.first, run.Last());
  }
  issued_ += run.count;
  if (run.first <= issue.above)
    Report(fmt::format("P2: {} issued {} after {}", issue.sequence, run.first, issue.above));
  CheckBounds(issued, issue);
}

void Checker::CheckBounds(Issued& issued, const Issue& issue) {
  const Run& run = issue.run;
  if (const CounterSettings* counter = issued.settings.counter()) {
    const auto later = issued.floors.upper_bound(issue.changes);
    const std::int64_t least =
        std::max(counter->start, later == issued.floors.begin() ? 0 : std::prev(later)->second);
    if (run.count < 1 || run.first < least || run.Last() > counter->max || run.step != counter->step ||
        run.first % counter->step != counter->offset) {
      Report(
          fmt::format("P4: {} issued {} to {}, outside its bounds", issue.sequence, run.first, run.Last()));
    }
    return;
  }
  const SnowflakeSettings& snowflake = *issued.settings.snowflake();
  const Result<SnowflakeParts> first = snowflake.layout.Decode(run.first);
  const Result<SnowflakeParts> last = snowflake.layout.Decode(run.Last());
  if (!first || !last || first->time != last->time || first->worker != last->worker ||
      snowflake.Excludes(first->worker)) {
    Report(fmt::format("P4: {} issued {} to {}, outside its layout", issue.sequence, run.first, run.Last()));
  } else if (issued.stampers.try_emplace(run.first - first->counter, issue.issuer).first->second !=
                 issue.issuer &&
             !excused_.contains(issue.sequence)) {
    Report(
        fmt::format("P1: two agents stamped {} with worker ID {}", FormatTime(first->time), first->worker));
  } else if (!times_excused_ && (first->time > issue.latest + 1ms ||
                                 first->time < issue.earliest - snowflake.layout.tick - 1ms)) {
    Report(fmt::format("P3: {} issued {}, which is stamped {}", issue.sequence, run.first,
                       FormatTime(first->time)));
  }
}

void Checker::CheckCount(const Order& order) {
  auto count = static_cast<std::int64_t>(order.runs.empty() ? order.text.size() / order.width : 0);
  for (const Run& run : order.runs) count += run.count;
  const bool enough = order.IsExact() ? count == order.count : count >= 1 && count <= order.count;
  if (enough && (!order.WantsNumbers() || order.runs.size() == 1)) return;
  Report(fmt::format("an order for {} of {} got {}, in {} runs", order.count, order.sequence, count,
                     order.runs.size()));
}

void Checker::CheckCodes(const Order& order) {
  const auto found = sequences_.find(order.sequence);
  if (found == sequences_.end() || found->second.settings.code() == nullptr) return;
  for (std::size_t at = 0; at < order.text.size(); at += order.width, ++issued_) {
    const auto [code, is_new] = found->second.codes.insert(order.text.substr(at, order.width));
    if (is_new) continue;
    found->second.duplicate_codes.insert(*code);
    if (!excused_.contains(order.sequence))
      Report(fmt::format("P1: {} issued {} twice", order.sequence, *code));
  }
}

void Checker::Report(std::string violation) {
  if (violation_) return;
  timeline_.Trace("VIOLATION {}", violation);
  violation_ = std::move(violation);
}

}  // namespace idlease::sim
