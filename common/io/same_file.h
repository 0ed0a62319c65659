#pragma once

#include <sys/stat.h>

#include "common/io/files.h"

namespace idlease {

// False once the open file has been deleted from that path, or moved away.
inline bool IsFileAt(const Descriptor& file, const Path& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(file.number(), &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

}  // namespace idlease
