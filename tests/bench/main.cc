// bench [SECTION...]: idlease beside its peers. docs/performance.md gives the method and the figures.
#include <unistd.h>

#include <algorithm>
#include <span>

#include "common/io/host.h"
#include "tests/bench/report.h"

int main(int argc, char** argv) try {
  using namespace idlease::bench;
  const std::vector<std::pair<std::string_view, void (*)(Report&)>> sections{
      {"serving", MeasureServing},     {"text", MeasureText},           {"library", MeasureLibrary},
      {"languages", MeasureLanguages}, {"postgresql", MeasurePostgres}, {"latency", MeasureLatency},
      {"fleet", MeasureFleet},         {"scale", MeasureScale}};
  const std::span wanted(argv + 1, argv + argc);
  for (const std::string_view name : wanted) {
    if (!std::ranges::contains(sections, name, [](const auto& section) { return section.first; }))
      throw std::invalid_argument(
          "the sections are serving, text, library, languages, postgresql, latency, fleet and scale");
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  idlease::RaiseConnectionLimit();
  Report report;
  for (const auto& [name, measure] : sections) {
    Pin(getpid(), std::nullopt);
    if (wanted.empty() || std::ranges::contains(wanted, name)) measure(report);
  }
  return report.all_met() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench: %s\n", error.what());
  return 1;
}
