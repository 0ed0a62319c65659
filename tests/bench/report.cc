#include "tests/bench/report.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <ctime>

#include "common/base/text.h"

namespace idlease::bench {
namespace {

std::string Summarise(const std::vector<Round>& rounds) {
  std::vector<double> rates;
  std::vector<double> costs;
  for (const Round& round : rounds) {
    rates.push_back(round.per_second);
    if (round.cpu_micros) costs.push_back(*round.cpu_micros);
  }
  return Figure(Median(rates)) + (costs.empty() ? "" : fmt::format(" ({} µs)", Figure(Median(costs))));
}

}  // namespace

void Pin(pid_t process, std::optional<std::size_t> core) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (const std::size_t each : {kServerCore, kCallerCore}) {
    if (core.value_or(each) == each) CPU_SET(each, &cores);
  }
  for (const auto& task : std::filesystem::directory_iterator(fmt::format("/proc/{}/task", process))) {
    if (sched_setaffinity(static_cast<pid_t>(*ToInteger(task.path().filename().native())), sizeof(cores),
                          &cores) != 0 &&
        errno != ESRCH)
      throw std::runtime_error("the benchmark needs cores 0 and 1");
  }
}

Seconds CpuTime(pid_t process) {
  clockid_t clock = 0;
  timespec time{};
  CHECK(clock_getcpuclockid(process, &clock) == 0 && clock_gettime(clock, &time) == 0);
  return time.tv_sec * 1s + time.tv_nsec * 1ns;
}

Seconds Time(const std::function<void()>& work) {
  const auto began = std::chrono::steady_clock::now();
  work();
  return std::chrono::steady_clock::now() - began;
}

double Quantile(std::vector<double> values, double share) {
  const auto at = values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
  std::ranges::nth_element(values, at);
  return *at;
}

std::string WithSpread(const std::vector<double>& values) {
  return fmt::format("{} ({} to {})", Figure(Median(values)), Figure(Quantile(values, 0.25)),
                     Figure(Quantile(values, 0.75)));
}

std::string Figure(double value) {
  if (value < 999.5) return fmt::format("{:.3g}", value);
  const double unit = std::pow(10, std::floor(std::log10(value)) - 2);
  std::string digits = fmt::format("{:.0f}", std::round(value / unit) * unit);
  for (std::size_t at = digits.size(); at > 3;) digits.insert(at -= 3, ",");
  return digits;
}

Report::Report() {
  fmt::print(
      "| Work | idlease | Compared with | That one | Ratio (middle half) | Target "
      "|\n|---|--:|---|--:|--:|--:|\n");
}

void Report::BeginGroup(std::string_view title) { fmt::print("| **{}** | | | | | |\n", title); }

double Report::Compare(std::string_view work, const std::function<Round()>& ours,
                       const std::vector<Contender>& peers, int rounds) {
  ours();
  std::vector<Round> our_rounds;
  std::vector<double> our_rates;
  std::vector<std::vector<Round>> their_rounds(peers.size());
  std::vector<std::vector<double>> ratios(peers.size());
  for (int round = 0; round < rounds; ++round) {
    our_rates.push_back(our_rounds.emplace_back(ours()).per_second);
    for (std::size_t i = 0; i < peers.size(); ++i) {
      if (round % peers[i].stride == 0)
        ratios[i].push_back(our_rates.back() / their_rounds[i].emplace_back(peers[i].run()).per_second);
    }
  }
  if (peers.empty()) fmt::print("| {} | {} | | | | |\n", work, Summarise(our_rounds));
  for (std::size_t i = 0; i < peers.size(); ++i) {
    const std::optional<double> target = peers[i].target;
    fmt::print("| {} | {} | {} | {} | {} | {} |\n", i == 0 ? work : "", i == 0 ? Summarise(our_rounds) : "",
               peers[i].name, Summarise(their_rounds[i]), WithSpread(ratios[i]),
               target ? Figure(*target) + Judge(Median(ratios[i]) >= *target) : "");
  }
  return Median(our_rates);
}

void Report::AtLeast(std::string_view what, double value, double target, std::string_view unit) {
  fmt::print("| {} | {} {} | | | | {}{} |\n", what, Figure(value), unit, Figure(target),
             Judge(value >= target));
}

void Report::AtMost(std::string_view what, double value, std::optional<double> target,
                    std::string_view unit) {
  fmt::print("| {} | {} {} | | | | {} |\n", what, Figure(value), unit,
             target ? "under " + Figure(*target) + Judge(value <= *target) : "");
}

std::string Report::Judge(bool met) {
  all_met_ &= met;
  return met ? "" : ", MISSED";
}

}  // namespace idlease::bench
