#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/io/files.h"

namespace idlease::test {

using Words = std::vector<std::string>;
Words operator+(Words a, const Words& b);

Path SourcePath(std::string_view relative);
Path BuildPath(std::string_view relative);
Path ProgramPath(std::string_view name);
// Where scripts/setup unpacks servers and other tools.
inline Path ToolPath(std::string_view relative) { return SourcePath("build/tools") / relative; }
// For LD_PRELOAD.
std::string FaketimeLibraries();
Words Lines(std::string_view text);
void WriteFile(const Path& path, std::string_view contents);
std::string Contents(const Path& path);

// Polls until `condition` holds, and says whether it did in time.
bool Eventually(const std::function<bool()>& condition, Duration limit = 60s);

// A loopback port that no other test will be given while this process lives.
int ReservePort();

class TemporaryDirectory {
 public:
  explicit TemporaryDirectory(const Path& parent = std::filesystem::temp_directory_path());
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  Path operator/(const Path& name) const { return path_ / name; }
  const Path& path() const { return path_; }

 private:
  Path path_;
};

// A child that can be stopped and started again. It dies with this object, and with this process.
class Process {
 public:
  // Both its outputs are appended to `log`.
  Process(Words words, Path log) : command(std::move(words)), log_(std::move(log)) {}
  Process(const Process&) = delete;
  ~Process() { Kill(); }

  // Does nothing if it is running. `errors` takes stderr in place of the log.
  void Start(const std::optional<Path>& errors = {});
  void Signal(int signal) const;
  void Kill();
  // These return the exit status, or 128 plus the signal.
  int Wait();
  int Stop();
  void Restart();

  bool IsRunning();
  pid_t pid() const { return pid_; }
  std::string Log() const { return Contents(log_); }
  std::int64_t ResidentBytes() const;
  // The most that it has had, in its present run or else its last.
  std::int64_t PeakResidentBytes() const;
  // Makes any allocation fail that would take it more than `growth` bytes past what it has now.
  void CapMemory(std::size_t growth) const;

  Words command;

 private:
  Path log_;
  pid_t pid_ = 0;
  int status_ = 0;
  std::int64_t last_peak_bytes_ = 0;
};

struct Output {
  int status = 0;
  std::string out;
  std::string err;
};
Output Execute(const Words& command);
// Its output. Throws unless it succeeds.
std::string MustExecute(const Words& command);

}  // namespace idlease::test
