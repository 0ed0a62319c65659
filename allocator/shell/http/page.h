#pragma once

#include <string_view>

namespace idlease {

struct PageFile {
  std::string_view content_type;
  std::string_view text;
};

// A file of the status page, from allocator/page. Null if there is none at that path.
const PageFile* FindPageFile(std::string_view path);

}  // namespace idlease
