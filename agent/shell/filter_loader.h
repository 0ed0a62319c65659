#pragma once

#include <optional>
#include <thread>

#include "agent/core/supply/filter_cache.h"
#include "common/io/event_loop.h"
#include "common/io/files.h"

namespace idlease {

// Reads filters of taken codes on a thread of its own, since one may have hundreds of megabytes.
class FilterLoader {
 public:
  FilterLoader(EventLoop& loop, FilterCache& cache, std::optional<Path> directory)
      : loop_(loop), cache_(cache), directory_(std::move(directory)) {}

  // Starts on those that the shelf lacks, unless it is at work already.
  void LoadMissing();

 private:
  Result<TakenFilter> Load(const std::string& hash) const;

  EventLoop& loop_;
  FilterCache& cache_;
  const std::optional<Path> directory_;
  std::map<std::string, BootTime> tried_at_;
  std::size_t awaited_ = 0;
  std::jthread thread_;
};

}  // namespace idlease
