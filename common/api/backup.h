// The calls behind `idlease backup` and `idlease restore`. A backup travels in parts, so that neither side
// holds more than one. An allocator remembers nothing between calls, so each may go to any of them.
//
// Records travel as the lines of JSON that the file holds, which only allocators look into.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/call.h"
#include "common/ids/terms.h"

namespace idlease {

// The second line of a backup. The cluster's record follows it, and then the others in any order.
struct BackupHeader {
  static constexpr std::string_view kFormat = "backup";

  WallTime taken_at;
  bool final = false;  // The source was frozen for good first, so this holds its every lease.
};
BOOST_DESCRIBE_STRUCT(BackupHeader, (), (taken_at, final))

// Taking a backup

// Records that a backup has yet to copy: `key` itself, or those numbered from `first` to `last` inside it.
struct KeyRun {
  std::string key;
  std::optional<std::int64_t> first;
  std::optional<std::int64_t> last;
};
BOOST_DESCRIBE_STRUCT(KeyRun, (), (key, first, last))

// What all the parts of one backup must come from.
struct BackupSource {
  std::string cluster;
  std::int64_t epoch = 0;
  bool sealed = false;

  bool operator==(const BackupSource&) const = default;
};
BOOST_DESCRIBE_STRUCT(BackupSource, (), (cluster, epoch, sealed))

struct BackupPart {
  std::string lines;
  int version = kFirstFormat;  // The lowest format that can hold them.
  std::vector<KeyRun> todo;    // What they lead to, and then what was asked for and is not here.
  // Of a sealed cluster: why these may lack some of its leases, if they may.
  std::optional<std::string> not_final;
  int damaged = 0;  // Records of history that cannot be read, and are left out.
};
BOOST_DESCRIBE_STRUCT(BackupPart, (), (lines, version, todo, not_final, damaged))

// The part with the cluster's record.
struct FirstBackupPart : BackupPart {
  BackupSource source;
  WallTime taken_at;
};
BOOST_DESCRIBE_STRUCT(FirstBackupPart, (BackupPart), (source, taken_at))

struct BeginBackup : Call<Role::kAdmin, FirstBackupPart> {
  static constexpr std::string_view kPath = "/v1/backup/begin";
  bool seal = false;  // First stop the cluster's leasing for good.
};
BOOST_DESCRIBE_STRUCT(BeginBackup, (), (seal))

struct ContinueBackup : Call<Role::kAdmin, BackupPart> {
  static constexpr std::string_view kPath = "/v1/backup/continue";
  BackupSource source;
  std::vector<KeyRun> todo;
};
BOOST_DESCRIBE_STRUCT(ContinueBackup, (), (source, todo))

// What a caller must still ask for. It goes depth first, which keeps the list short.
class BackupProgress {
 public:
  explicit BackupProgress(BackupSource source) : source_(std::move(source)) {}

  // Takes the first part, or the reply to the last request.
  void Note(const BackupPart& part);
  // Empty once the backup is whole.
  std::optional<ContinueBackup> NextRequest(std::size_t most_runs = kMaxRunsPerRequest);

 private:
  BackupSource source_;
  std::vector<KeyRun> todo_;  // The next is last.
};

// Restoring one

// What a cluster is to the one whose backup it is given.
BOOST_DEFINE_ENUM_CLASS(RestoreMode, kSame, kReplace, kCopy)

// kPreview changes nothing. From kBegin until kEnd the store is frozen, and no recovery can thaw it.
BOOST_DEFINE_ENUM_CLASS(RestoreStep, kPreview, kBegin, kEnd)

struct RestoreReply {
  RestoreMode mode = RestoreMode::kSame;
};
BOOST_DESCRIBE_STRUCT(RestoreReply, (), (mode))

struct Restore : Call<Role::kAdmin, RestoreReply, kMaxRestoreRequestBytes> {
  static constexpr std::string_view kPath = "/v1/restore/step";
  RestoreStep step = RestoreStep::kPreview;
  std::string id;  // Random, and new each time that the command runs.
  int version = kFirstFormat;
  BackupHeader header;
  std::string cluster_line;
  std::optional<RestoreMode> mode;
};
BOOST_DESCRIBE_STRUCT(Restore, (), (step, id, version, header, cluster_line, mode))

struct RestoredPart {
  int sequences = 0;
};
BOOST_DESCRIBE_STRUCT(RestoredPart, (), (sequences))

struct RestorePart : Call<Role::kAdmin, RestoredPart, kMaxRestoreRequestBytes> {
  static constexpr std::string_view kPath = "/v1/restore/part";
  std::optional<std::string> id;  // Without one, the lines are only checked.
  std::string lines;
};
BOOST_DESCRIBE_STRUCT(RestorePart, (), (id, lines))

}  // namespace idlease
