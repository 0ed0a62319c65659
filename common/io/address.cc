#include "common/io/address.h"

#include <boost/url/parse.hpp>

#include "common/base/text.h"

namespace idlease {

namespace urls = boost::urls;

namespace {

constexpr std::size_t kMaxHostBytes = 253;

bool IsHttp(const urls::url_view& url) {
  return url.scheme_id() == urls::scheme::http || url.scheme_id() == urls::scheme::https;
}

}  // namespace

std::string Address::Text() const {
  return !host.contains(':') ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

bool Address::IsLoopback() const {
  const auto v4 = urls::parse_ipv4_address(host);
  const auto v6 = urls::parse_ipv6_address(host);
  return (v4 && v4->is_loopback()) || (v6 && v6->is_loopback() && !v6->is_v4_mapped()) ||
         Lower(host) == "localhost";
}

Result<Address> ParseAddress(std::string_view text) {
  const auto authority = urls::parse_authority(text);
  if (!authority || authority->has_userinfo() || authority->host().empty() || authority->port_number() == 0 ||
      authority->host().size() > kMaxHostBytes || !IsPrintableWord(authority->host())) {
    return Fail(ErrorCode::kInvalid, "{} is not HOST:PORT with a port from 1 to 65535", Quote(text));
  }
  return Address{authority->host_address(), authority->port_number()};
}

Result<Address> ParseListenAddress(std::string_view text) {
  Address address = TRY(ParseAddress(text.starts_with(':') ? fmt::format("0.0.0.0{}", text) : text));
  if (Lower(address.host) == "localhost") address.host = "127.0.0.1";
  if (urls::parse_ipv4_address(address.host) || urls::parse_ipv6_address(address.host)) return address;
  return Fail(ErrorCode::kInvalid, "{} is not an IP address or localhost", Quote(address.host));
}

bool IsLoopbackAuthority(std::string_view text) {
  const auto authority = urls::parse_authority(text);
  return authority && Address{authority->host_address()}.IsLoopback();
}

Result<Url> ParseUrl(std::string_view text) {
  if (text.contains('@'))
    return Fail(ErrorCode::kInvalid, "the URL may hold no user or password; use --token-file");
  const auto url = urls::parse_absolute_uri(text);
  if (!url || !IsHttp(*url) || url->has_query() || url->path().size() > 1)
    return Fail(ErrorCode::kInvalid, "{} is not a URL of the form https://HOST:7420 or http://127.0.0.1:7420",
                Quote(text));
  const bool secure = url->scheme_id() == urls::scheme::https;
  const std::string_view default_port = secure ? ":443" : ":80";
  const Address address =
      TRY(ParseAddress(std::string(url->encoded_authority()).append(url->has_port() ? "" : default_port)));
  return Url{address, secure};
}

Result<Target> ParseTarget(std::string_view text) {
  // A client that takes the server for a proxy sends a whole URL.
  const bool whole = !text.starts_with('/');
  const auto url = whole ? urls::parse_absolute_uri(text) : urls::parse_origin_form(text);
  if (!url || (whole && (!IsHttp(*url) || url->encoded_host().empty())))
    return Fail(ErrorCode::kInvalid, "{} is not a valid path and query", Quote(text));
  Target target{.path = whole && url->encoded_path().empty() ? "/" : url->path()};
  for (const auto& parameter : url->params()) target.query.emplace_back(parameter.key, parameter.value);
  return target;
}

std::string_view BearerToken(std::string_view authorization) {
  constexpr std::string_view kScheme = "bearer ";
  if (Lower(authorization.substr(0, kScheme.size())) != kScheme) return {};
  return Trim(authorization.substr(kScheme.size()));
}

}  // namespace idlease
