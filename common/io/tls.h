#pragma once

#include <memory>
#include <optional>

#include "common/io/options.h"
#include "common/io/reloading.h"

namespace boost::asio::ssl {
class context;  // NOLINT(readability-identifier-naming)
}

namespace idlease {

using TlsContext = std::shared_ptr<boost::asio::ssl::context>;
// Each new connection takes the certificates as they are on disk by then.
using Tls = Reloading<TlsContext>;

inline const Flag kMeshFlag{
    "behind-mesh", "",
    "allow links to other hosts without TLS, because a service mesh or a tunnel encrypts them"};

inline const Flags kServerTlsFlags{
    {"tls-cert", "FILE", "serve HTTPS with this certificate chain, in PEM"},
    {"tls-key", "FILE", "the private key of that certificate"},
    {"tls-client-ca", "FILE", "require a client certificate that these certificate authorities signed"},
    kMeshFlag,
};
inline const Flags kClientTlsFlags{
    {"tls-ca", "FILE", "the certificate authorities to trust for https:// (default the system's)"},
    {"tls-cert", "FILE", "a client certificate, if the allocator requires one"},
    {"tls-key", "FILE", "the private key of that certificate"},
    kMeshFlag,
};

// Empty without --tls-cert.
Result<std::optional<Tls>> ServerTls(const Options& options);
Result<Tls> ClientTls(const Options& options);

}  // namespace idlease
