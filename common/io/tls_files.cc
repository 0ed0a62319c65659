#include "common/io/tls_files.h"

#include <boost/asio/ssl/context.hpp>
#include <boost/system/system_error.hpp>

namespace idlease {
namespace {

namespace ssl = boost::asio::ssl;

Result<void> UsePem(const Path& file, std::string_view what,
                    const std::function<void(boost::asio::const_buffer)>& use) {
  const std::string pem = TRY(ReadTextFile(file));
  try {
    use(boost::asio::buffer(pem));
  } catch (const boost::system::system_error& error) {
    return Fail(ErrorCode::kInvalid, "{} is not {}, in PEM: {}", file.string(), what, error.code().message());
  }
  return {};
}

Result<TlsContext> MakeContext(ssl::context::method method, const TlsFiles& files) {
  auto context = std::make_shared<ssl::context>(method);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  SSL_CTX_set_num_tickets(context->native_handle(), 0);        // Connections are kept, not resumed.
  context->set_password_callback([](auto...) { return ""; });  // Never ask at the terminal.
  if (files.certificate) {
    TRY(UsePem(*files.certificate, "a certificate", [&](auto pem) { context->use_certificate_chain(pem); }));
    TRY(UsePem(*files.key, "that certificate's key, unencrypted",
               [&](auto pem) { context->use_private_key(pem, ssl::context::pem); }));
    if (SSL_CTX_check_private_key(context->native_handle()) != 1)
      return Fail(ErrorCode::kInvalid, "{} is not that certificate's key", files.key->string());
  }
  if (files.authorities) {
    TRY(UsePem(*files.authorities, "a list of certificates",
               [&](auto pem) { context->add_certificate_authority(pem); }));
  } else if (method == ssl::context::tls_client) {
    context->set_default_verify_paths();
  }
  if (files.authorities || method == ssl::context::tls_client)
    context->set_verify_mode(ssl::verify_peer | ssl::verify_fail_if_no_peer_cert);
  return context;
}

Result<Tls> Watch(ssl::context::method method, const TlsFiles& files) {
  std::vector<Path> all;
  for (const std::optional<Path>& file : {files.certificate, files.key, files.authorities}) {
    if (file) all.push_back(*file);
  }
  return Tls::From(all, [=] { return MakeContext(method, files); });
}

}  // namespace

Result<TlsFiles> TlsFiles::From(const Options& options, const std::string& prefix,
                                const std::string& authorities) {
  if (options.Has(prefix + "cert") != options.Has(prefix + "key"))
    return Fail(ErrorCode::kInvalid, "--{0}cert and --{0}key go together", prefix);
  return TlsFiles{options.Find(prefix + "cert"), options.Find(prefix + "key"),
                  options.Find(prefix + authorities)};
}

Result<Tls> TlsFiles::ForServer() const { return Watch(ssl::context::tls_server, *this); }
Result<Tls> TlsFiles::ForClient() const { return Watch(ssl::context::tls_client, *this); }

}  // namespace idlease
