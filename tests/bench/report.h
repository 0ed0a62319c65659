// Measuring side by side, and printing the look-up table of docs/performance.md.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/process.h"

namespace idlease::bench {

using test::operator+;  // NOLINT(misc-unused-using-decls): it overlooks operators.
using test::Words;
using Seconds = std::chrono::duration<double>;

// A shared machine changes speed from second to second, so many short rounds compare better than a few long
// ones.
inline constexpr int kRounds = 41;
inline constexpr Duration kRoundLength = 100ms;
// Servers run on the first, and whatever loads them on the second.
inline constexpr std::size_t kServerCore = 0;
inline constexpr std::size_t kCallerCore = 1;

// Every thread of the process, and its later children. With no core, it may run on both again.
void Pin(pid_t process, std::optional<std::size_t> core);
Seconds CpuTime(pid_t process);
Seconds Time(const std::function<void()>& work);
double Quantile(std::vector<double> values, double share);
inline double Median(const std::vector<double>& values) { return Quantile(values, 0.5); }
// The median, and the range of the middle half.
std::string WithSpread(const std::vector<double>& values);
// To three figures, with thousands separated.
std::string Figure(double value);

struct Round {
  double per_second = 0;
  std::optional<double> cpu_micros;  // The server's, for each request.
};

struct Contender {
  std::string name;
  std::function<Round()> run;
  std::optional<double> target;  // The least ratio of idlease to this one.
  int stride = 1;                // It runs in one round of so many, if a round takes it long.
};

class Report {
 public:
  Report();

  void BeginGroup(std::string_view title);
  // All take turns, so that whatever disturbs one round disturbs each. Returns idlease's median.
  double Compare(std::string_view work, const std::function<Round()>& ours,
                 const std::vector<Contender>& peers, int rounds = kRounds);

  void AtLeast(std::string_view what, double value, double target, std::string_view unit);
  void AtMost(std::string_view what, double value, std::optional<double> target, std::string_view unit);

  // Records it, and returns the words for a table.
  std::string Judge(bool met);
  bool all_met() const { return all_met_; }

 private:
  bool all_met_ = true;
};

// The sections.
void MeasureServing(Report& report);
void MeasureText(Report& report);
void MeasureLibrary(Report& report);
void MeasureLanguages(Report& report);
void MeasurePostgres(Report& report);
void MeasureLatency(Report& report);
void MeasureFleet(Report& report);
void MeasureScale(Report& report);

}  // namespace idlease::bench
