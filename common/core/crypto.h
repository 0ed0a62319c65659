#pragma once

#include <string>
#include <string_view>

namespace idlease {

// Digests are lower-case hexadecimal.
std::string Hex(std::string_view bytes);
std::string Sha256(std::string_view bytes);
std::string HmacSha256(std::string_view key, std::string_view bytes);

// Takes the same time wherever the two differ.
bool SecretsEqual(std::string_view a, std::string_view b);

}  // namespace idlease
