#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "common/base/result.h"

struct evp_cipher_ctx_st;  // NOLINT(readability-identifier-naming)
struct evp_md_ctx_st;      // NOLINT(readability-identifier-naming)

namespace idlease {

// Digests are lower-case hexadecimal.
std::string Hex(std::string_view bytes);
// Empty if `text` is not hexadecimal.
std::string Unhex(std::string_view text);
std::string Sha256(std::string_view bytes);
std::string HmacSha256(std::string_view key, std::string_view bytes);

Result<void> CheckSha256(std::string_view digest);

// Sha256 of bytes that come in pieces.
class Sha256Stream {
 public:
  Sha256Stream();

  void Add(std::string_view bytes);
  std::string Finish() &&;

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

// Takes the same time wherever the two differ.
bool SecretsEqual(std::string_view a, std::string_view b);

// AES-128 on separate blocks, keyed with the first half of the SHA-256 of `key`.
class BlockCipher {
 public:
  using Block = std::array<std::uint64_t, 2>;

  explicit BlockCipher(std::string_view key);

  void Encrypt(std::span<Block> blocks);

 private:
  std::unique_ptr<evp_cipher_ctx_st, void (*)(evp_cipher_ctx_st*)> context_;
};

}  // namespace idlease
