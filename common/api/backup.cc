#include "common/api/backup.h"

namespace idlease {

void BackupProgress::Note(const BackupPart& part) {
  todo_.insert(todo_.end(), part.todo.rbegin(), part.todo.rend());
}

std::optional<ContinueBackup> BackupProgress::NextRequest(std::size_t most_runs) {
  if (todo_.empty()) return std::nullopt;
  ContinueBackup request{.source = source_};
  for (; !todo_.empty() && request.todo.size() < most_runs; todo_.pop_back())
    request.todo.push_back(std::move(todo_.back()));
  return request;
}

}  // namespace idlease
