#pragma once

#include <optional>
#include <string>

#include "common/io/tls.h"

namespace idlease {

// The PEM files of one end of a link.
struct TlsFiles {
  // From the flags that are `prefix` followed by "cert", by "key" and by `authorities`.
  static Result<TlsFiles> From(const Options& options, const std::string& prefix,
                               const std::string& authorities);

  // With authorities, a server requires a certificate of each client.
  Result<Tls> ForServer() const;
  // Without authorities, a client trusts the system's.
  Result<Tls> ForClient() const;

  std::optional<Path> certificate;
  std::optional<Path> key;
  std::optional<Path> authorities;
};

}  // namespace idlease
