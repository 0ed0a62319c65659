#include "allocator/shell/http/allocator_metrics.h"

#include "common/base/enum_names.h"
#include "common/io/metrics.h"

namespace idlease {

std::string AllocatorMetrics(const Allocator& allocator) {
  MetricsPage page;
  for (const auto& [state, name] : EnumNames<StoreState>())
    page.Add({"store_state", "1 for the state that this allocator is in."},
             state == allocator.state() ? 1 : 0, {{"state", name}});
  std::map<std::string, int> problems{{"duplicates", 0},
                                      {"other_cluster", 0},
                                      {"record_damaged", 0},
                                      {"record_missing", 0},
                                      {"witness_failing", 0}};
  for (const Problem& problem : allocator.Problems()) ++problems[problem.code];
  for (const auto& [code, count] : problems)
    page.Add({"problems", "This allocator's problems, by their code in the runbooks."}, count,
             {{"code", code}});
  page.Add({"agents", "Agents that this allocator has heard from lately."},
           static_cast<double>(allocator.CountLiveAgents()));

  const Leasing::Figures& figures = allocator.figures();
  const MetricsPage::Metric leases{"leases_total", "Leases and renewals sent to agents."};
  page.Add(leases, static_cast<double>(figures.blocks), {{"kind", "block"}});
  page.Add(leases, static_cast<double>(figures.workers), {{"kind", "worker"}});
  for (const auto& [code, count] : figures.refusals)
    page.Add({"lease_refusals_total", "Asks that were refused, by cause."}, static_cast<double>(count),
             {{"cause", NameOf(code)}});
  page.Add({"lease_duration_seconds", "Time to grant or renew a lease."}, figures.durations);

  for (const Capacity& capacity : allocator.capacity().Known()) {
    const MetricsPage::Labels sequence{{"sequence", capacity.name}};
    page.Add({"sequence_used_ratio", "The share of the sequence that is used, from 0 to 1."},
             capacity.used_ratio, sequence);
    if (capacity.days_left)
      page.Add(
          {"sequence_exhaustion_seconds", "Time until the sequence runs out. Absent without a forecast."},
          Days(*capacity.days_left) / 1s, sequence);
    if (capacity.wasted)
      page.Add({"sequence_wasted_ids", "IDs that were leased and lost, within the history."},
               static_cast<double>(*capacity.wasted), sequence);
    if (capacity.workers) {
      page.Add({"workers", "Worker IDs in each datacenter's pool."}, *capacity.workers, sequence);
      page.Add({"workers_free", "Free worker IDs, in the datacenter that has fewest."},
               *capacity.free_workers, sequence);
    }
  }
  return page.Text();
}

}  // namespace idlease
