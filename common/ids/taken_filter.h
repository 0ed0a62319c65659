#pragma once

#include <cstdint>
#include <string>

#include "common/base/result.h"

namespace idlease {

// The codes that an older system issued, each as the number that it spells. It is a blocked Bloom filter: it
// never misses one of them, and takes about one other code in a thousand for one. The bytes are a stored
// format.
class TakenFilter {
 public:
  // Empty, with two bytes for each of `codes`.
  explicit TakenFilter(std::int64_t codes);
  static Result<TakenFilter> FromBytes(std::string bytes);
  // "HASH.filter", where `hash` is the SHA-256 of the bytes.
  static std::string FileName(std::string_view hash) { return fmt::format("{}.filter", hash); }

  void Add(std::int64_t code);
  bool MayContain(std::int64_t code) const;
  // Starts to fetch the memory that the two above will need.
  void Expect(std::int64_t code) const;

  const std::string& bytes() const { return bytes_; }

 private:
  TakenFilter() = default;

  // Calls `visit` with the offset and mask of each of the code's bits, for as long as it returns true.
  template <typename Visit>
  bool ForEachBit(std::int64_t code, Visit visit) const;

  std::string bytes_;
};

}  // namespace idlease
