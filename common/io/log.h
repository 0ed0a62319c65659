#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "common/api/problem.h"

namespace idlease {

BOOST_DEFINE_ENUM_CLASS(LogFormat, kText, kJson)

// Logs go to stderr, a line each, whatever a message holds.
void StartLog(LogFormat format);
void Log(std::string_view message);
void LogFatal(std::string_view message);

// Logs each problem once when it appears, and once when it has passed.
class ProblemLog {
 public:
  void Update(const std::vector<Problem>& problems);

 private:
  // By code and subject. Messages carry changing figures, so they do not tell problems apart.
  std::set<std::pair<std::string, std::string>> known_;
};

}  // namespace idlease
