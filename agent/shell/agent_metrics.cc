#include "agent/shell/agent_metrics.h"

#include "common/base/enum_names.h"
#include "common/io/metrics.h"

namespace idlease {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr std::string_view kOthers = "(other)";  // No sequence can have this name.

void AddSequences(MetricsPage& page, std::vector<SequenceFigures> sequences) {
  if (sequences.size() > kMaxLabelledSequences) {
    SequenceFigures others{kOthers};
    for (const SequenceFigures& figures : std::span(sequences).subspan(kMaxLabelledSequences)) {
      others.issued += figures.issued;
      if (figures.reserve && (!others.reserve || figures.reserve < others.reserve)) {
        others.reserve = figures.reserve;
        others.wanted_reserve = figures.wanted_reserve;
      }
    }
    sequences.resize(kMaxLabelledSequences);
    sequences.push_back(others);
  }
  for (const SequenceFigures& figures : sequences) {
    const MetricsPage::Labels sequence{{"sequence", std::string(figures.name)}};
    page.Add({"ids_issued_total", "IDs handed to callers."}, static_cast<double>(figures.issued), sequence);
    if (!figures.reserve) continue;
    page.Add({"agent_reserve_seconds", "How long the leases in hand last at the recent rate."},
             figures.reserve->count(), sequence);
    page.Add({"agent_reserve_target_seconds", "The sequence's reserve setting."},
             Seconds(figures.wanted_reserve).count(), sequence);
  }
}

}  // namespace

std::string AgentMetrics(const Agent& agent, BootTime now) {
  MetricsPage page;
  page.Add({"agent_ready", "1 if /readyz succeeds."}, agent.CheckReady(now) ? 1 : 0);
  std::map<std::string, int> problems{{"clock_skew", 0},   {"id_clock_ahead", 0}, {"mixed_clusters", 0},
                                      {"no_allocator", 0}, {"no_filter", 0},      {"no_lease", 0}};
  for (const Problem& problem : agent.Problems(now)) ++problems[problem.code];
  for (const auto& [code, count] : problems)
    page.Add({"agent_problems", "This agent's problems, by their code in the runbooks."}, count,
             {{"code", code}});

  const Agent::Figures& figures = agent.figures();
  page.Add({"agent_clock_offset_seconds", "How far this host's clock is ahead of the allocator's."},
           Seconds(figures.clock_offset).count());
  for (const auto& [code, count] : figures.refusals)
    page.Add({"refusals_total", "Requests for IDs that were refused, by cause."}, static_cast<double>(count),
             {{"cause", NameOf(code)}});
  page.Add({"agent_wait_seconds", "How long callers waited for a lease, if they had to."}, figures.waits);
  page.Add({"agent_lease_duration_seconds", "Round trips to an allocator that asked for a lease."},
           figures.leases);
  AddSequences(page, agent.MeasureSequences(now));
  return page.Text();
}

}  // namespace idlease
