#include "tests/simulation/backup.h"

namespace idlease::sim {

Task<Backup> CopyStore(Allocator& core, bool seal) {
  const BeginBackup begin{.seal = seal};
  const FirstBackupPart first = co_await core.backups().Begin(begin, "admin");
  Backup backup{{first.taken_at, seal}, first.lines};
  BackupProgress progress(first.source);
  progress.Note(first);
  while (const std::optional<ContinueBackup> request = progress.NextRequest(2)) {
    const BackupPart part = co_await core.backups().Continue(*request);
    if (part.not_final) backup.header.final = false;
    if (!part.lines.empty()) backup.parts.push_back(part.lines);
    progress.Note(part);
  }
  co_return backup;
}

Result<RestoreReply> Send(World& world, Site& site, std::size_t allocator, const Restore& request) {
  return world.Ask(site, allocator,
                   [request](Allocator& core) { return core.restores().Step(request, "admin"); });
}

Result<RestoredPart> Send(World& world, Site& site, std::size_t allocator, const RestorePart& request) {
  return world.Ask(site, allocator, [request](Allocator& core) { return core.restores().Load(request); });
}

Result<void> RestoreWhole(World& world, Site& site, std::size_t allocator, const Backup& backup,
                          std::optional<RestoreMode> mode) {
  const std::string id = std::to_string(world.timeline.random.Between<std::int64_t>(0, kInt64Max - 1));
  TRY(Send(world, site, allocator, backup.Request(RestoreStep::kBegin, id, mode)));
  for (const std::string& lines : backup.parts) {
    const RestorePart part{.id = id, .lines = lines};
    TRY(Send(world, site, allocator, part));
  }
  TRY(Send(world, site, allocator, backup.Request(RestoreStep::kEnd, id, mode)));
  return {};
}

}  // namespace idlease::sim
