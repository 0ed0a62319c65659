#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace idlease {

// Bytes to send. It allocates only to grow, and keeps its space when cleared.
class Buffer {
 public:
  std::string_view text() const { return {bytes_.data(), size_}; }
  std::size_t size() const { return size_; }
  void Clear() { size_ = 0; }

  void Append(std::string_view text) { EndAt(std::ranges::copy(text, Space(text.size())).out); }

  // Where the next `bytes` may be written. EndAt then says how far they went.
  char* Space(std::size_t bytes) {
    if (bytes_.size() - size_ < bytes) bytes_.resize(2 * (size_ + bytes));
    return bytes_.data() + size_;
  }
  void EndAt(const char* end) { size_ = static_cast<std::size_t>(end - bytes_.data()); }

 private:
  std::vector<char> bytes_;
  std::size_t size_ = 0;
};

}  // namespace idlease
