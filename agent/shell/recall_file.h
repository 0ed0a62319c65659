#pragma once

#include <cstdint>
#include <memory>

#include "common/io/files.h"

namespace idlease {

// The word that libidlease maps and checks before each ID. When it changes, cursors drop what they hold. The
// file outlives the agent, so that a successor reaches the cursors of one that was killed.
class RecallFile {
 public:
  static Result<RecallFile> Open(const Path& path);

  void Recall() { __atomic_add_fetch(word_.get(), 1, __ATOMIC_SEQ_CST); }

 private:
  struct Unmap {
    void operator()(std::uint64_t* word) const;
  };

  explicit RecallFile(void* word) : word_(static_cast<std::uint64_t*>(word)) {}

  std::unique_ptr<std::uint64_t, Unmap> word_;
};

}  // namespace idlease
