#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "common/base/result.h"

namespace idlease {

struct Address {
  std::string host;  // A name, or an IP address without brackets.
  std::uint16_t port = 0;

  // "HOST:PORT".
  std::string Text() const;
  bool IsLoopback() const;
};

// "HOST:PORT".
Result<Address> ParseAddress(std::string_view text);
// The same, where the host is an IP address or localhost. ":PORT" is every address.
Result<Address> ParseListenAddress(std::string_view text);
// Whether "HOST[:PORT]" is on loopback.
bool IsLoopbackAuthority(std::string_view text);

struct Url {
  Address address;
  bool secure = false;
};
// "http://HOST:PORT" or "https://HOST:PORT".
Result<Url> ParseUrl(std::string_view text);

struct Target {
  std::string path;
  std::vector<std::pair<std::string, std::string>> query;
};
// Splits and decodes the target of an HTTP request.
Result<Target> ParseTarget(std::string_view text);

// The token in the value of an Authorization header. Empty if it has none.
std::string_view BearerToken(std::string_view authorization);

}  // namespace idlease
