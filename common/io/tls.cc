#include "common/io/tls.h"

#include "common/io/tls_files.h"

namespace idlease {

Result<std::optional<Tls>> ServerTls(const Options& options) {
  const TlsFiles files = TRY(TlsFiles::From(options, "tls-", "client-ca"));
  if (files.certificate) return TRY(files.ForServer());
  if (files.authorities) return Fail(ErrorCode::kInvalid, "--tls-client-ca needs --tls-cert and --tls-key");
  return std::nullopt;
}

Result<Tls> ClientTls(const Options& options) {
  return TRY(TlsFiles::From(options, "tls-", "ca")).ForClient();
}

}  // namespace idlease
