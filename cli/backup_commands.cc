// `idlease backup` and `restore`.
#include <utility>

#include "cli/backup_file.h"
#include "cli/command.h"
#include "common/io/host.h"

namespace idlease {
namespace {

struct BackupSummary {
  std::string file;
  bool final = false;
};
BOOST_DESCRIBE_STRUCT(BackupSummary, (), (file, final))

struct RestoreSummary {
  bool applied = false;
  WallTime taken_at;
  bool final = false;
  int sequences = 0;
  RestoreMode mode = RestoreMode::kSame;
};
BOOST_DESCRIBE_STRUCT(RestoreSummary, (), (applied, taken_at, final, sequences, mode))

template <typename Request, typename Reply = typename Request::Reply>
Result<Reply> Send(Invocation& call, const Request& request) {
  Result<Reply> reply = call.Call(request, kArchiveTimeout);
  if (!reply.Is(ErrorCode::kNotFound)) return reply;
  return Fail(
      ErrorCode::kWrongVersion,
      "the allocator is of release 0.1.0, which cannot move a backup in parts; upgrade it first, or use "
      "the command of that release");
}

// Puts what a failure has left behind, and the next step, after its cause.
template <typename T>
Result<T> WithAftermath(Result<T> result, std::string_view aftermath) {
  if (result) return result;
  return Fail(result.error().code, "{}\n{}", result.error().message, aftermath);
}

struct Copied {
  std::size_t bytes = 0;
  std::optional<std::string> not_final;
  std::size_t damaged = 0;
};

// Writes a whole backup into the draft, over any that is there.
Result<Copied> Copy(Invocation& call, PrivateFile& file, bool final) {
  const FirstBackupPart first = TRY(Send(call, BeginBackup{.seal = final}));
  BackupWriter writer = TRY(BackupWriter::Begin(file, {first.taken_at, final}));
  BackupProgress progress(first.source);
  Copied copied;
  for (BackupPart part = static_cast<const BackupPart&>(first);;) {
    if (final && part.not_final) return Copied{.not_final = part.not_final};
    TRY(writer.Add(part));
    copied.damaged += static_cast<std::size_t>(part.damaged);
    progress.Note(part);
    const std::optional<ContinueBackup> request = progress.NextRequest();
    if (!request) break;
    part = TRY(Send(call, *request));
  }
  copied.bytes = TRY(std::move(writer).Finish());
  return copied;
}

// Shows, while the cluster still serves, that every record can be read and that the disk has room.
Result<void> Rehearse(Invocation& call, PrivateFile& file) {
  const std::size_t bytes = TRY(Copy(call, file, false)).bytes;
  return file.Reserve(bytes + bytes / kFinalBackupSlackDivisor);
}

// A sealed cluster that has a faulty record still gives a backup, but only an ordinary one.
Result<Copied> Save(Invocation& call, PrivateFile& file, bool final) {
  Copied copied = TRY(Copy(call, file, final));
  if (const std::optional<std::string> not_final = copied.not_final) {
    copied = TRY(Copy(call, file, false));
    copied.not_final = not_final;
  }
  TRY(file.Commit());
  return copied;
}

Result<void> Backup(Invocation& call) {
  const BackupSummary summary{call.arguments()[0], call.options().Has("final")};
  PrivateFile file = TRY(PrepareBackupFile(summary.file, summary.final));
  if (summary.final) {
    TRY(call.Confirm(
        "This cluster will never lease again. Agents serve on from what they hold until the backup is "
        "restored into a new cluster."));
    TRY(WithAftermath(Rehearse(call, file), "This command has changed nothing."));
  }
  const Result<Copied> saved = Save(call, file, summary.final);
  const Copied copied = TRY(summary.final ? WithAftermath(saved,
                                                          "The cluster may be sealed, and no backup was "
                                                          "written. Nothing is lost: run this command again.")
                                          : saved);
  if (copied.damaged > 0) {
    Invocation::Remark(fmt::format("Left out {} of history. No counter or worker ID rests on history.",
                                   Count(copied.damaged, "damaged record")));
  }
  if (copied.not_final) {
    return Fail(
        ErrorCode::kDamaged,
        "the cluster is sealed, but {} is only an ordinary backup, because {}. Restore it as \"A lost "
        "cluster\" in docs/runbooks.md describes",
        summary.file, *copied.not_final);
  }
  return call.Show(summary, [](const BackupSummary& done) {
    return fmt::format("Wrote {}. It holds secrets; keep it private.\n{}", done.file,
                       done.final ? fmt::format("Restore it within {}, into one new cluster only.\n",
                                                FormatDuration(kFinalBackupLife))
                                  : "");
  });
}

std::string_view Consequence(RestoreMode mode) {
  switch (mode) {
    case RestoreMode::kSame:
      return "";
    case RestoreMode::kReplace:
      return "This cluster will take the place of the backup's, which must never serve again. ";
    case RestoreMode::kCopy:
      return "This cluster will be a copy. It will issue IDs that the original issues too, so keep their "
             "data apart. ";
  }
  std::unreachable();
}

// Returns the number of sequences. Without an `id`, the allocator only checks the parts.
Result<int> SendParts(Invocation& call, const BackupReader& backup, const std::optional<std::string>& id) {
  int sequences = 0;
  TRY(backup.ForEachPart([&](std::string_view lines) -> Result<void> {
    const RestorePart request{.id = id, .lines = std::string(lines)};
    sequences += TRY(Send(call, request)).sequences;
    return {};
  }));
  return sequences;
}

Result<void> Finish(Invocation& call, const BackupReader& backup, Restore request) {
  TRY(SendParts(call, backup, request.id));
  request.step = RestoreStep::kEnd;
  TRY(Send(call, request));
  return {};
}

Result<void> RestoreBackup(Invocation& call) {
  const std::string& path = call.arguments()[0];
  const bool replaces = call.options().Has("replace");
  if (replaces && call.options().Has("as-copy"))
    return Fail(ErrorCode::kInvalid, "give --replace or --as-copy, not both");
  const BackupReader backup = TRY(BackupReader::Open(path));
  Restore request{.id = RandomSecret(),
                  .version = backup.version(),
                  .header = backup.header(),
                  .cluster_line = backup.cluster_line()};
  if (replaces) request.mode = RestoreMode::kReplace;
  if (call.options().Has("as-copy")) request.mode = RestoreMode::kCopy;
  RestoreSummary summary{.applied = true, .taken_at = request.header.taken_at, .final = request.header.final};
  summary.mode = TRY(Within(path, Send(call, request))).mode;
  summary.sequences = TRY(Within(path, SendParts(call, backup, std::nullopt)));
  TRY(call.Confirm(fmt::format(
      "The backup of {} has {}. {}Restoring it stops all leasing until `idlease recover`.",
      FormatTime(summary.taken_at), Count(static_cast<std::size_t>(summary.sequences), "sequence"),
      Consequence(summary.mode))));
  request.step = RestoreStep::kBegin;
  TRY(Send(call, request));
  TRY(WithAftermath(Finish(call, backup, request),
                    "This restore has not ended. Nothing is leased until one has: run this command again."));
  return call.Show(summary, [](const RestoreSummary&) {
    return "Restored. Now run `idlease recover` to resume leasing.\n";
  });
}

}  // namespace

Commands BackupCommands() {
  const Flags restore_flags{
      {"replace", "", "this cluster takes the place of the backup's, which is gone for good"},
      {"as-copy", "", "for a drill or staging: keep an identity and tokens of its own"}};
  return {
      {"backup",
       "FILE",
       "write everything in the store to a file",
       {{"final", "", "stop this cluster's leasing for good, so that the backup misses nothing"}},
       Backup},
      {"restore", "FILE", "load a backup, and stop leasing until `idlease recover`", restore_flags,
       RestoreBackup},
  };
}

}  // namespace idlease
