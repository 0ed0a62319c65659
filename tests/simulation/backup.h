// What `idlease backup` and `idlease restore` do, with a file in memory and the smallest parts.
#pragma once

#include "tests/simulation/world.h"

namespace idlease::sim {

struct Backup {
  BackupHeader header;
  std::string cluster_line;
  std::vector<std::string> parts;

  Restore Request(RestoreStep step, std::string id, std::optional<RestoreMode> mode = {}) const {
    return {.step = step, .id = std::move(id), .header = header, .cluster_line = cluster_line, .mode = mode};
  }
};

Task<Backup> CopyStore(Allocator& core, bool seal);

// These run the world until they have their answer.
Result<RestoreReply> Send(World& world, Site& site, std::size_t allocator, const Restore& request);
Result<RestoredPart> Send(World& world, Site& site, std::size_t allocator, const RestorePart& request);
Result<void> RestoreWhole(World& world, Site& site, std::size_t allocator, const Backup& backup,
                          std::optional<RestoreMode> mode = {});

}  // namespace idlease::sim
