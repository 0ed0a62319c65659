#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/ids/taken_filter.h"

namespace idlease {

// A filter of taken codes, as far as it has been loaded.
struct FilterLoad {
  std::optional<TakenFilter> filter;
  std::optional<Failure> error;  // Why the last attempt failed.

  bool IsPending() const { return !filter && !error; }
};

// The filters that this agent's sequences need, by their SHA-256. The shell loads them. Each is kept for as
// long as a sequence needs it.
class FilterCache {
 public:
  std::shared_ptr<const FilterLoad> Need(const std::string& hash);

  std::vector<std::string> Missing() const;
  void Put(const std::string& hash, Result<TakenFilter> filter);
  // Why one of the missing filters could not be loaded.
  std::optional<Failure> Alarm() const;

 private:
  std::map<std::string, std::weak_ptr<FilterLoad>> loads_;
};

}  // namespace idlease
