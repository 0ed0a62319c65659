#include "common/base/crypto.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <boost/algorithm/hex.hpp>

#include "common/base/text.h"

namespace idlease {
namespace {

unsigned char* Bytes(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

std::string RawSha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  CHECK(EVP_Digest(bytes.data(), bytes.size(), Bytes(digest), nullptr, EVP_sha256(), nullptr) == 1);
  return digest;
}

}  // namespace

std::string Hex(std::string_view bytes) {
  std::string text(2 * bytes.size(), '\0');
  boost::algorithm::hex_lower(bytes.begin(), bytes.end(), text.begin());
  return text;
}

std::string Unhex(std::string_view text) try {
  return boost::algorithm::unhex(std::string(text));
} catch (const boost::algorithm::hex_decode_error&) {
  return "";
}

std::string Sha256(std::string_view bytes) { return Hex(RawSha256(bytes)); }

std::string HmacSha256(std::string_view key, std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  CHECK(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
             reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), Bytes(digest),
             nullptr) != nullptr);
  return Hex(digest);
}

Result<void> CheckSha256(std::string_view digest) {
  if (digest.size() == std::size_t{2} * SHA256_DIGEST_LENGTH &&
      digest.find_first_not_of("0123456789abcdef") == std::string_view::npos)
    return {};
  return Fail(ErrorCode::kInvalid, "{} is not a SHA-256 digest in lower-case hexadecimal", Quote(digest));
}

Sha256Stream::Sha256Stream() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  CHECK(EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1);
}

void Sha256Stream::Add(std::string_view bytes) {
  CHECK(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
}

std::string Sha256Stream::Finish() && {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  CHECK(EVP_DigestFinal_ex(context_.get(), Bytes(digest), nullptr) == 1);
  return Hex(digest);
}

bool SecretsEqual(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

BlockCipher::BlockCipher(std::string_view key) : context_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free) {
  std::string digest = RawSha256(key);
  CHECK(EVP_EncryptInit_ex(context_.get(), EVP_aes_128_ecb(), nullptr, Bytes(digest), nullptr) == 1);
}

void BlockCipher::Encrypt(std::span<Block> blocks) {
  auto* const bytes = reinterpret_cast<unsigned char*>(blocks.data());
  const auto size = static_cast<int>(blocks.size_bytes());
  int written = 0;
  CHECK(EVP_EncryptUpdate(context_.get(), bytes, &written, bytes, size) == 1 && written == size);
}

}  // namespace idlease
